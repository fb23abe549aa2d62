"""Fetches what is new from a trace platform, on its official client."""
