"""Training detectors on the annotations, and keeping the results."""
