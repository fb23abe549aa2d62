"""The openings of conversations, from which eval cases are drawn."""
