"""The PyTorch networks that deep agents train and their policies run."""
