"""Labels and data sets out."""
