"""A policy as a few sentences: the smallest decision tree that loses little."""
