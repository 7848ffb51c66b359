"""The Face Album web app and its command line."""
