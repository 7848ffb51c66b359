"""Decoding still pictures, RAW files included."""
