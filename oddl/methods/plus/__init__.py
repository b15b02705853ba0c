"""oddl-plus: this project's method, not the paper's (docs/oddl-plus.md)."""
