"""Finds what looks like a call in JSON of any shape, so that a reader can tell when it has left one out."""

import re
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.messages.values import parse_json

_CALL_WORD = re.compile(r"tool|function|(?<![a-z])call", re.IGNORECASE)
_NAME_KEYS = frozenset({"name", "tool", "toolname", "function", "functionname", "action"})
_ARGUMENT_KEYS = frozenset({"arguments", "args", "input", "inputs", "params", "toolinput", "kwargs", "state"})
_ID_KEYS = frozenset({"callid", "toolcallid", "tooluseid"})
# Lists of tools that were offered or expected, and what calls were given and gave back.
_NOT_CALLS = re.compile(
    r"tools|functions|expected.*|.*(definitions?|schemas?|declarations)|result|output", re.IGNORECASE
)
# Some models write their calls into the text.
_CALL_IN_TEXT = re.compile(r"<tool_call>\s*[{<]|<function_calls>\s*<|<function=\w|\[TOOL_CALLS\]|<functioncall>\s*\{")
_MAX_DEPTH = 8


class Unplaced(BadRecord):
    def __init__(self, *, has_other_calls: bool = False) -> None:
        super().__init__("it holds tool calls in a shape that toolsift does not know, so they were not counted")
        self.has_other_calls = has_other_calls  # Which were read, so the format is the right one.


def holds_calls(value: Any, under: str = "", depth: int = 0) -> bool:
    if depth > _MAX_DEPTH or _NOT_CALLS.fullmatch(under):
        return False
    if isinstance(value, str):
        is_json = value.startswith(("{", "[")) and holds_calls(parse_json(value), under, depth + 1)
        return is_json or _CALL_IN_TEXT.search(value) is not None
    if isinstance(value, list):
        return any(holds_calls(entry, under, depth + 1) for entry in value)
    if not isinstance(value, dict):
        return False
    keys = {key.replace("_", "").lower() for key, entry in value.items() if entry is not None}
    if not keys.isdisjoint(_ARGUMENT_KEYS):
        is_marked = _CALL_WORD.search(f"{under} {value.get('type')!s:.40} {' '.join(keys & _NAME_KEYS)}")
        if not keys.isdisjoint(_ID_KEYS) or (is_marked and not keys.isdisjoint(_NAME_KEYS)):
            return True
    return any(holds_calls(entry, key, depth + 1) for key, entry in value.items())
