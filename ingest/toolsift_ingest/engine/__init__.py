"""Runs a load: read, group, analyse and combine."""
