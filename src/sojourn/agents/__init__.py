"""Each agent's settings, defaults and learner."""
