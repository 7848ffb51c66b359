"""The Lab: what the detectors have learned, how well they do, and how faces group. It changes nothing."""
