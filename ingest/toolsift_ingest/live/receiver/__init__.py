"""`toolsift receive`: OTLP endpoints that spool what they are sent, and a loop that loads the spool."""
