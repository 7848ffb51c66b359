"""The label formats of data sets."""
