"""Exact evaluation and optimisation."""
