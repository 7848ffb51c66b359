"""Opening, decoding and converting videos."""
