"""Sources that are running: the OTLP receiver, MCP servers and trace platforms."""
