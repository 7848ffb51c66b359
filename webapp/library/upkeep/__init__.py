"""Backups and checks."""
