"""The views that make tables. Each takes an ExperimentResults and returns a Table."""
