"""One file per baseline. Import them as `oddl.baselines`; the registry finds them by name."""
