"""How a conversation went, as graders and users' feedback record it."""

import math
import re
from typing import Any

from toolsift_ingest.records import Observation, Seen

_GOOD = "true yes pass passed success successful succeeded correct resolved solved good positive up thumbs_up"
_BAD = "false no fail failed failure unsuccessful incorrect wrong unresolved unsolved bad negative down thumbs_down"
_VERDICTS = dict.fromkeys(_GOOD.split(), True) | dict.fromkeys(_BAD.split(), False)
_TRACE_ID = re.compile(r"[0-9a-f]{32}").fullmatch


def add_outcome(seen: Observation, name: str | None, *values: Any) -> bool:
    """Put a score on a record. Each value is a boolean, a word such as `pass`, or a number. False if none is."""
    is_success = score = None
    for value in reversed(values):
        word = re.sub(r"[\s-]+", "_", str(value)[:40].strip().lower())
        if word in _VERDICTS:
            is_success = _VERDICTS[word]
        elif (number := _number(value)) is not None:
            score = number
    if is_success is None and score is None:
        return False
    seen.is_success, seen.score, seen.score_name = is_success, score, name
    return True


def read_score(
    source: str,
    key: str,
    name: str | None,
    *values: Any,
    conversation_id: str | None = None,
    trace_id: str | None = None,
    response_id: str | None = None,
    time_ns: int | None = None,
) -> list[Observation]:
    """The record of a score that stands alone. None is made for a comment, a category, or a score of nothing."""
    if trace_id is None and conversation_id and _TRACE_ID(conversation_id):
        trace_id = conversation_id  # A conversation with no id of its own is named after its first trace.
    seen: Observation = Seen(
        "score", source, key, trace_id, started_ns=time_ns, conversation_id=conversation_id, response_id=response_id
    )
    return [seen] if (conversation_id or trace_id or response_id) and add_outcome(seen, name, *values) else []


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
