"""Reads traces and catalogs, and keeps one row per real call and request in a DuckDB file."""
