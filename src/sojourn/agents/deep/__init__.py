"""DQN, PPO and Actor-Critic. Their settings need no PyTorch; their learners do."""
