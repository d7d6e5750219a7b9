"""How learners take steps: in a table's world, in a batch, or with every outcome in view."""
