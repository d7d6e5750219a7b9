"""A policy's score, estimated from fresh runs of an environment."""
