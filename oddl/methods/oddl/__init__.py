"""ODDL (Ye & Bors, NeurIPS 2022). `algorithm.py` is the place to start reading."""
