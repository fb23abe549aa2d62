"""The DuckDB file: opening it, adding batches, and keeping what is derived from them up to date."""
