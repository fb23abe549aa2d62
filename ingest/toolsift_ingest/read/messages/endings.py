"""Whether a response ended in a tool call, as far as its finish reason or a forced tool says."""

import re
from typing import Any

from toolsift_ingest.read.messages.values import first, mapping, parse_json

_CALL = re.compile(r"tool|function|requires.action", re.IGNORECASE).search
_UNKNOWN = ("", "none", "null", "unknown", "other", "finish_reason_unspecified")
# These APIs give the same reason whether or not the model called a tool.
_SILENT = ("STOP", "completed")
_REASON_KEYS = ("stop_reason", "stopReason", "finish_reason", "finishReason")


def ends_in_call(reasons: Any) -> bool | None:
    """`reasons` is a finish reason, or a list of them. None where they do not say."""
    if isinstance(reasons, str) and reasons[:1] in '["':
        reasons = parse_json(reasons, reasons)
    reason = reasons[0] if isinstance(reasons, list) and reasons else reasons
    if not isinstance(reason, str) or reason in _SILENT or reason.lower() in _UNKNOWN:
        return None
    return _CALL(reason) is not None


def read_ending(response: dict[str, Any], tool_choice: Any) -> bool | None:
    """OpenAI gives `stop` for a call that was forced, so the request's `tool_choice` comes first."""
    if is_forced(tool_choice):
        return True
    choices = first(response, "choices", "candidates")
    answer = mapping(choices[0]) if isinstance(choices, list) and choices else response
    return ends_in_call(first(answer, *_REASON_KEYS))


def is_forced(tool_choice: Any) -> bool:
    choice = parse_json(tool_choice, tool_choice)
    if isinstance(choice, dict):
        choice = first(choice, "mode", "type") or next(iter(choice), None)  # Bedrock names it by its only key.
    return isinstance(choice, str) and choice.lower() in ("required", "any", "tool", "function", "custom")
