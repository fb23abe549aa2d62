"""The weekly review: one period against the one before."""
