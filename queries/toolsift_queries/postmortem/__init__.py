"""The postmortem: one problem, how far it spread, and what changed before it."""
