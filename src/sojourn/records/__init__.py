"""From maintenance records to advice: `fit` for event logs, and `replacement` for lives."""
