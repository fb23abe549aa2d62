"""Values that a library wrote with `repr` where JSON belongs."""

import ast
from typing import Any

import msgspec

_MAX_TEXT = 2**20  # Its syntax tree takes a hundred times as much.


def parse_python(text: str) -> Any:
    """The JSON value that a Python `repr` spells, or None."""
    if len(text) > _MAX_TEXT:
        return None
    try:
        return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(text)))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError, msgspec.MsgspecError):
        return None
