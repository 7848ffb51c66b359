"""Sorting faces into people: a neighbour graph, spectral cuts, joins by centre, and suggestions."""
