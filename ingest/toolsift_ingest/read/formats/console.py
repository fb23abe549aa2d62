"""Spans and log events as an SDK prints or pickles them: plain objects, with attributes as a map."""

from typing import Any

from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.dialects.logs import LogEvents
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.runs import unpack
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.spans import SPAN_DIGITS, TRACE_DIGITS, Event, Span, is_error_code, read_id, read_resource
from toolsift_ingest.records import Observation
from toolsift_ingest.times import parse_time

# Each field as the Python and JavaScript SDKs, MLflow, Phoenix and evaluation libraries spell it.
_TRACE_ID = ("trace_id", "traceId", "context.trace_id")
_SPAN_ID = ("span_id", "spanId", "context.span_id", "id")
_PARENT_ID = ("parent_id", "parent_span_id", "parentSpanId", "parentId")
_START = (
    *("start_time", "startTime", "start_time_unix_nano", "startTimeUnixNano"),
    *("timestamp", "timeUnixNano", "observed_timestamp", "observedTimeUnixNano"),
)
_END = ("end_time", "endTime", "end_time_unix_nano", "endTimeUnixNano")
_STATUS_CODE = ("status_code", "code")
_STATUS_MESSAGE = ("description", "message", "status_message")
# Phoenix nests these namespaces, where every other writer keeps dotted keys.
_NESTED = frozenset({"openinference", "llm", "gen_ai", "tool", "input", "output", "session"})
_WHOLE = ("json_schema", "parameters", "arguments", ".value", ".messages", ".definitions", ".result", "metadata")


class ConsoleSpans(Reader):
    name = "SDK span JSON"

    def recognises(self, document: Document) -> bool:
        spans = _listed_spans(document)
        return _is_record(document) if spans is None else any(map(_is_record, spans[:3]))

    def read(self, document: Document) -> Records:
        spans = _listed_spans(document)
        return read_each([document] if spans is None else spans, self._observe)

    def _observe(self, fields: Document) -> Observation | None:
        ids = fields | mapping(first(fields, "context", "spanContext"))
        parent = mapping(first(fields, "parent", "parentSpanContext"))
        status = mapping(fields.get("status")) or {"code": fields.get("status"), **fields}
        resource = mapping(fields.get("resource"))
        span = Span(
            trace_id=read_id(first(ids, *_TRACE_ID), TRACE_DIGITS),
            span_id=read_id(first(ids, *_SPAN_ID), SPAN_DIGITS),
            parent_id=read_id(first(fields, *_PARENT_ID) or first(parent, *_SPAN_ID), SPAN_DIGITS),
            name=label(first(fields, "name", "event_name")) or "",
            started_ns=self._time(first(fields, *_START)),
            ended_ns=self._time(first(fields, *_END)),
            attributes=_attributes(fields),
            resource=read_resource(mapping(resource.get("attributes")) or resource),
            events=[Event(str(event.get("name")), _attributes(event)) for event in unpack(fields.get("events")) or ()],
            is_error=is_error_code(first(status, *_STATUS_CODE)),
            status_message=label(first(status, *_STATUS_MESSAGE)),
            trace_state=label(first(ids, "trace_state", "traceState")),
        )
        if _is_log(fields):
            return LogEvents().observe(span, fields["body"])
        if span.ended_ns is None and span.started_ns and isinstance(fields.get("duration"), int | float):
            span.ended_ns = span.started_ns + int(fields["duration"] * 1000)  # JavaScript prints microseconds.
        seen = observe(span)
        seen.project = label(fields.get("project_name")) or seen.project
        return seen

    def _time(self, value: Any) -> int | None:
        if isinstance(value, list):  # JavaScript's seconds and nanoseconds.
            seconds, nanoseconds = value
            value = int(seconds) * 10**9 + int(nanoseconds)
        return parse_time(value, self.options.timezone)


def _listed_spans(document: Document) -> list[Any] | None:
    data = document.get("data")
    spans = (data if isinstance(data, dict) else document).get("spans")  # MLflow's trace has them under `data`.
    if "next_cursor" in document:  # A page of Phoenix's API.
        spans = data
    return spans if isinstance(spans, list) else None


def _is_log(fields: Document) -> bool:
    return "body" in fields and ("severity_number" in fields or "severityNumber" in fields)


def _is_frame_row(fields: Document) -> bool:
    """A row of Phoenix's data frame of spans, where each attribute is a column."""
    return "context.trace_id" in fields and "span_kind" in fields


def _is_record(fields: Any) -> bool:
    if not isinstance(fields, dict) or isinstance(fields.get("attributes"), list):
        return False
    if "attributes" not in fields and not _is_frame_row(fields):
        return False
    context = first(fields, "context", "spanContext")
    ids = context if isinstance(context, dict) else fields
    has_ids = not ids.keys().isdisjoint(_TRACE_ID) and not ids.keys().isdisjoint(_SPAN_ID)
    return has_ids and (ids is context or "name" in fields or _is_log(fields))


def _attributes(fields: Document) -> dict[str, Any]:
    attributes = dict(mapping(fields.get("attributes")))
    if is_row := _is_frame_row(fields):
        for column, value in fields.items():
            if column.startswith("attributes.") and value is not None:
                flatten(
                    column.removeprefix("attributes."), value if column.endswith(_WHOLE) else unpack(value), attributes
                )
    for key in sorted(_NESTED.intersection(attributes)):
        if isinstance(attributes[key], dict):
            flatten(key, attributes.pop(key), attributes)
    if is_row or ("span_kind" in fields and isinstance(fields.get("context"), dict)):  # Phoenix lifts it out.
        attributes.setdefault("openinference.span.kind", fields["span_kind"])
    return attributes


def flatten(key: str, value: Any, attributes: dict[str, Any], *, keeps_lists: bool = False) -> None:
    """Put a nested value back under the dotted keys that it was recorded with."""
    if key.endswith(_WHOLE) or not isinstance(value, dict if keeps_lists else dict | list):
        attributes[key] = value
        return
    for name, entry in value.items() if isinstance(value, dict) else enumerate(value):
        flatten(f"{key}.{name}", entry, attributes, keeps_lists=keeps_lists)
