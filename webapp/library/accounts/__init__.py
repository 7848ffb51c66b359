"""Who may use a library, and how they prove it."""
