"""Log events about model requests and their evaluations. Any other log record is none of toolsift's business."""

from collections import Counter
from typing import Any

from toolsift_ingest.read.dialects import observe_as
from toolsift_ingest.read.dialects.evaluations import EVALUATION_NAME
from toolsift_ingest.read.dialects.genai import DETAILS_EVENT
from toolsift_ingest.read.dialects.message_events import CHOICE_EVENT, EVENT_ROLES, read_message_event
from toolsift_ingest.read.messages.values import as_text, label, mapping
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

SOURCE = "genai_logs"
_EVALUATION_EVENT = "gen_ai.evaluation.result"


class LogEvents:
    """Reads the log records of one export request. They have no ids, so each is keyed by what it is and when."""

    def __init__(self) -> None:
        self._occurrences: Counter[str] = Counter()

    def observe(self, record: Span, body: Any) -> Observation | None:
        name = record.name or label(record.attributes.get("event.name")) or ""
        if name == _EVALUATION_EVENT or EVALUATION_NAME in record.attributes:
            record.attributes = mapping(body) | record.attributes
            return next(iter(observe_as(record, "context").steps), None)
        if name == DETAILS_EVENT:
            record.attributes = mapping(body) | record.attributes
            seen = observe_as(record, "request")
        elif name in EVENT_ROLES:
            seen = _observe_message(name, record, mapping(body) or record.attributes)
        else:
            return None
        if seen.kind == "context":
            return None
        if seen.source in ("genai", "otel"):
            seen.source = SOURCE
        # Sizes tell apart the events of one clock tick. A hash of the content would put a trace of secrets in the key.
        items = (*seen.history[-1:], *seen.items)
        marks = (item.call_id or len(as_text(item.content)) for item in items)
        key = " ".join(map(str, (record.trace_id, record.span_id, record.started_ns, name, seen.response_id, *marks)))
        self._occurrences[key] += 1
        seen.key = f"{key} {self._occurrences[key]}"
        return seen


def _observe_message(name: str, record: Span, body: dict[str, Any]) -> Observation:
    seen = observe_as(record, "request")
    items = read_message_event(name, body, seen)
    seen.history, seen.items = ([], items) if name == CHOICE_EVENT else (items, [])
    seen.provider = None  # The span knows better: ADK 1 logs "gemini" for every model.
    seen.is_fragment = record.span_id is not None
    if not seen.is_fragment and name != CHOICE_EVENT:
        # Nothing ties it to a request, but a result still finds its call by id.
        seen.kind = "turn" if any(item.kind == "result" for item in items) else "context"
    return seen
