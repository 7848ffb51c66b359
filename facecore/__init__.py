"""Finding, describing and grouping faces: arrays in, arrays out."""
