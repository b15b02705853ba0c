"""The views that make tables. Each takes a Topic and returns a Table."""
