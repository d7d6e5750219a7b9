"""The user's own Python files: loading them, and knowing when they have changed."""
