"""When to replace a unit, from a table of lives or from work orders."""
