"""What every use case stands on: the open library, its settings, decisions and their history, and long work."""
