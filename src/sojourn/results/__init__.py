"""What each command answers: typed, with its JSON keys and its summary in words."""
