"""Token counts, from the bundled vocabulary."""
