"""Gymnasium's spaces: described in JSON, numbered, masked, and encoded for a network."""
