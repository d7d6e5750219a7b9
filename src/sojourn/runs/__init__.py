"""The training driver and its run folders."""
