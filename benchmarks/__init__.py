"""Times the suite beside a plain PyTorch loop and Avalanche: `python -m benchmarks`."""
