"""From a run's definition to its record, and a method as a library object."""
