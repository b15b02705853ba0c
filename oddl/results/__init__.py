"""What the suite writes and the report reads. Nothing here imports PyTorch."""
