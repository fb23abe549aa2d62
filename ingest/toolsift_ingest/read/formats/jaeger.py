"""Traces as Jaeger's UI downloads them and its query API returns them."""

from functools import partial
from typing import Any

from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages.usage import read_count
from toolsift_ingest.read.messages.values import label, mapping
from toolsift_ingest.read.spans import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    Event,
    Span,
    is_error_code,
    read_id,
    read_nanoseconds,
    read_resource,
)
from toolsift_ingest.records import Observation


class Jaeger(Reader):
    name = "Jaeger JSON"

    def recognises(self, document: Document) -> bool:
        if document.keys() >= {"data", "total", "limit", "offset", "errors"} and not document["data"]:
            return True  # A search that found nothing.
        traces = _traces(document)
        return bool(traces) and isinstance(traces[0], dict) and traces[0].keys() >= {"traceID", "spans"}

    def read(self, document: Document) -> Records:
        for trace in _traces(document):
            yield from read_each(trace.get("spans") or (), partial(_observe, processes=mapping(trace.get("processes"))))


def _traces(document: Document) -> list[Any]:
    data = document.get("data", [document])
    return data if isinstance(data, list) else []


def _observe(span: Document, processes: Document) -> Observation:
    tags = _tags(span.get("tags"))
    process = span.get("process") or processes.get(span.get("processID", "")) or {}
    # A link to another trace is a reference too.
    references = [each for each in span.get("references") or () if each.get("traceID") == span["traceID"]]
    parent: Document = next((each for each in references if each.get("refType") == "CHILD_OF"), {})
    started_us = int(span.get("startTime") or 0)
    events = [_tags(log.get("fields")) for log in span.get("logs") or ()]
    return observe(
        Span(
            trace_id=read_id(span["traceID"], TRACE_DIGITS),
            span_id=read_id(span["spanID"], SPAN_DIGITS),
            parent_id=read_id(parent.get("spanID") or span.get("parentSpanID"), SPAN_DIGITS),
            name=label(span.get("operationName")) or "",
            started_ns=read_nanoseconds(started_us * 1000),
            ended_ns=read_nanoseconds(started_us and (started_us + int(span.get("duration") or 0)) * 1000),
            attributes=tags,
            resource=read_resource(_tags(process.get("tags")) | {"service.name": process.get("serviceName")}),
            events=[Event(str(fields.get("event")), fields) for fields in events],
            is_error=tags.get("error") in (True, "true") or is_error_code(tags.get("otel.status_code")),
            status_message=label(tags.get("otel.status_description")),
            dropped_attributes=read_count(tags.get("otel.dropped_attributes_count")) or 0,
            trace_state=label(tags.get("w3c.tracestate")),
        )
    )


def _tags(tags: list[Document] | None) -> dict[str, Any]:
    return {str(tag["key"]): tag.get("value") for tag in tags or ()}
