"""Choosing how many options to use."""
