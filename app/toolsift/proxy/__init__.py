"""Serves an exported plan in front of an unchanged MCP server."""
