"""What the networks compute with: the faster route through PyTorch for this processor."""
