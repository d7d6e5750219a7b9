"""Subgoals, options that lead to them, and options as an SMDP."""
