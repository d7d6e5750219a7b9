"""How learners take steps: on finitely many states, in a batch, or seeing every outcome of a model."""
