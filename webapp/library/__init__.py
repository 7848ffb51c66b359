"""The use cases, shared by the pages and the commands."""
