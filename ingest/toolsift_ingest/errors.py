"""The errors that a user can act on."""


class ToolsiftError(Exception):
    """Bad input or an unusable store. The message names the cause and the next step."""


class BadRecord(ToolsiftError):
    """One record cannot be read. The message is stored, so it never quotes the record's content."""
