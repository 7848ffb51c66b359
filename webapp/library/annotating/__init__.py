"""Marking faces by hand, and judging detected ones."""
