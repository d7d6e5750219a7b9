"""Q-learning, SARSA, the planner and Option-Critic on finitely many states."""
