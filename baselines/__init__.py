"""One file per baseline. The core finds them by name through `oddl.registry`."""
