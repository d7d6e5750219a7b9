"""A policy's worth, estimated from fresh runs of an environment."""
