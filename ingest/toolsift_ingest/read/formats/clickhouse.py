"""Rows of `otel_traces` and `otel_logs`, the tables of the OpenTelemetry Collector's ClickHouse exporter."""

from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.dialects.logs import LogEvents
from toolsift_ingest.read.formats.console import flatten
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.runs import unpack, unpack_object
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages.values import first, label
from toolsift_ingest.read.spans import SPAN_DIGITS, TRACE_DIGITS, Event, Span, is_error_code, read_id, read_resource
from toolsift_ingest.records import Observation
from toolsift_ingest.times import parse_time


class ClickHouseRows(Reader):
    name = "ClickHouse rows"
    is_told_by_keys = True

    def recognises(self, document: Document) -> bool:
        columns = _columns(document) or document
        return (
            "TraceId" in columns and "SpanId" in columns and ("SpanAttributes" in columns or "LogAttributes" in columns)
        )

    def read(self, document: Document) -> Records:
        rows = [document]
        if columns := _columns(document):
            rows = [dict(zip(columns, row, strict=True)) if isinstance(row, list) else row for row in document["data"]]
        return read_each(rows, self._observe)

    def _observe(self, row: Document) -> Observation | None:
        if row["TraceId"] == "String":  # The line of types in a format `WithNamesAndTypes`.
            return None
        started_ns = parse_time(row.get("Timestamp"), self.options.timezone)
        resource = _attributes(row.get("ResourceAttributes")) | {"service.name": row.get("ServiceName")}
        span = Span(
            trace_id=read_id(row["TraceId"], TRACE_DIGITS),
            span_id=read_id(row["SpanId"], SPAN_DIGITS),
            parent_id=read_id(row.get("ParentSpanId"), SPAN_DIGITS),
            name=label(first(row, "SpanName", "EventName")) or "",
            started_ns=started_ns,
            ended_ns=started_ns and started_ns + int(float(row.get("Duration") or 0)),
            attributes=_attributes(first(row, "SpanAttributes", "LogAttributes")),
            resource=read_resource(resource, label(row.get("ScopeName"))),
            events=_events(row),
            is_error=is_error_code(row.get("StatusCode")),
            status_message=label(row.get("StatusMessage")),
            trace_state=label(row.get("TraceState")),
        )
        return LogEvents().observe(span, row.get("Body")) if "LogAttributes" in row else observe(span)


def _columns(document: Document) -> list[Any]:
    """Those of an answer in the format `JSON` or `JSONCompact`."""
    is_answer = isinstance(document.get("meta"), list) and isinstance(document.get("data"), list)
    return [column.get("name") for column in document["meta"]] if is_answer else []


def _attributes(value: Any) -> dict[str, Any]:
    """A map of texts; or, in a column of the type JSON, objects nested at the dots of their keys."""
    value = unpack(value) or {}
    if isinstance(value, list):  # A map, as some writers of Parquet and JSON spell it.
        value = dict(tuple(pair.values()) if isinstance(pair, dict) else pair for pair in value)
    if not isinstance(value, dict):
        raise BadRecord("a span's attributes are cut short or too long for this format; export them as JSONEachRow")
    attributes: dict[str, Any] = {}
    for key, entry in value.items():
        flatten(key, entry, attributes, keeps_lists=True)
    return attributes


def _events(row: Document) -> list[Event]:
    nested = unpack(row.get("Events"))
    if isinstance(nested, list):
        return [Event(str(event["Name"]), _attributes(event.get("Attributes"))) for event in nested]
    names, attributes = (
        unpack(row.get(f"Events.{key}")) or unpack_object(nested).get(key) or () for key in ("Name", "Attributes")
    )
    return [Event(str(name), _attributes(each)) for name, each in zip(names, attributes, strict=False)]
