"""Being a companion to Immich: taking its names, and sending corrections back."""
