"""Questions that list calls and conversations as they were recorded, and the sandbox for users' own SQL."""
