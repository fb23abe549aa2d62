"""Turns files into observations: containers, then formats, then dialects and messages."""
