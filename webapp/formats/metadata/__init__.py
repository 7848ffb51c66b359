"""What files and their sidecars say about a picture: dates, names and face regions."""
