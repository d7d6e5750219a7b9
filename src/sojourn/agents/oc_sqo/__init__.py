"""The second paper's search for the number of options."""
