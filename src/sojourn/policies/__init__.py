"""What acts: tables, options, networks, and the user's own rules."""
