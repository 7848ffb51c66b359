"""One module per outside file format. Nothing here knows the database."""
