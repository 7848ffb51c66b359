"""The work on each photo, and storing its results."""
