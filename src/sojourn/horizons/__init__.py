"""Questions about a fixed period: the best policy for it, and what it may cost."""
