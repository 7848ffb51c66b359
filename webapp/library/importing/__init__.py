"""Labels in."""
