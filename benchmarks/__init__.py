"""Face Album beside its peers, for speed and accuracy: `python -m benchmarks --help`."""
