"""A reproducibility suite for task-free continual learning."""
