"""Finding files, and the work on each photo."""
