"""Experiments: their trials, workers and statistics."""
