"""What stands where a secret was."""

MASK = "[masked]"
