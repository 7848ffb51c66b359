"""Accounts, backups and checks."""
