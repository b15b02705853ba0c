"""A table as text. Each format escapes what its reader would take for markup."""
