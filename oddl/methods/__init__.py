"""ODDL and its relatives, and the registry that finds any method by name."""
