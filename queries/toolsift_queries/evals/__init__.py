"""The moments in conversations from which eval cases are drawn."""
