"""The best policy that keeps its measures within limits."""
