"""The public functions. They take names, paths and keywords, and build typed objects once."""
