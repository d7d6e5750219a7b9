"""What an agent is trained on: a model, a map or an environment, with its criterion."""
