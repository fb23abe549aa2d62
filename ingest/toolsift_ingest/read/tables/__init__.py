"""Tables, whose rows reach the readers as the objects that JSON lines would give."""
