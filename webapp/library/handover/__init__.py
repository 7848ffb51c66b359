"""Handing photos over: originals, named copies, sidecars and galleries."""
