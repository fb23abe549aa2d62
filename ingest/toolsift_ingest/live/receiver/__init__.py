"""`toolsift receive`: an OTLP/HTTP endpoint that spools what it is sent, and a loop that loads the spool."""
