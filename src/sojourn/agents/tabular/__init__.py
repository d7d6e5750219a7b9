"""Q-learning, SARSA and Option-Critic on finitely many states."""
