"""Which detector and embedder a library uses, and their files."""
