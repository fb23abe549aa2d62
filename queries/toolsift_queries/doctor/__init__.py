"""What each source recorded, what that rules out, and the setting that records the rest."""
