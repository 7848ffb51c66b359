"""Thin commands over the use cases. Each module has one, called `command`."""
