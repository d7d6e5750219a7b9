"""DQN, PPO and Option-Critic with networks. PyTorch is imported here alone."""
