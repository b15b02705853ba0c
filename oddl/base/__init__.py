"""What every other package uses: errors, files, names, randomness, settings and state."""
