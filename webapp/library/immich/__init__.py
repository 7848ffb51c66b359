"""Working beside Immich: taking its names, and sending corrections back."""
