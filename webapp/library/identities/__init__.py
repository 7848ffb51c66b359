"""Who is who: grouping, naming and suggestions."""
