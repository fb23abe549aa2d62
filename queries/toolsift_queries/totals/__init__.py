"""Totals by time, which spare questions a scan of every call and request."""
