"""Langfuse's exports: a trace downloaded from the UI, a page of its API, or the rows of a blob-storage export."""

from functools import partial
from typing import Any

from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.dialects.langfuse import PREFIX
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.scores import read_score_row
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.spans import SPAN_DIGITS, TRACE_DIGITS, Span, read_id, read_resource
from toolsift_ingest.records import Observation
from toolsift_ingest.times import parse_time

# The trace itself stands above its root observations. It may come in another file, and it holds the session.
_TRACE_ROW = "trace"
_ABSENT: tuple[Any, ...] = (None, {}, "")  # Blob storage writes what was not recorded as empty.
_TYPES = frozenset(
    {"SPAN", "EVENT", "GENERATION", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}
)
# A row's fields, in camel case from the API and in snake case from blob storage, by the attribute that each was.
_ATTRIBUTES = {
    f"{PREFIX}type": ("type",),
    f"{PREFIX}input": ("input",),
    f"{PREFIX}output": ("output",),
    f"{PREFIX}level": ("level",),
    f"{PREFIX}status_message": ("statusMessage", "status_message"),
    f"{PREFIX}model.name": ("model", "providedModelName", "provided_model_name"),
    f"{PREFIX}model.parameters": ("modelParameters", "model_parameters"),
    f"{PREFIX}usage_details": ("usageDetails", "usage_details", "usage"),
    "langfuse.session.id": ("sessionId", "session_id"),
    "langfuse.environment": ("environment",),
    "langfuse.release": ("release",),
    "langfuse.trace.name": ("traceName", "trace_name"),
}


class LangfuseExport(Reader):
    name = "Langfuse export"

    def recognises(self, document: Document) -> bool:
        rows = _rows(document)
        return bool(rows) and (_is_observation(rows[0]) or _is_trace(rows[0]))

    def read(self, document: Document) -> Records:
        for row in _rows(document):
            trace = row if _is_trace(row) else {}
            # A page of traces lists only the ids of their observations.
            inner = [each for each in trace.get("observations") or () if not isinstance(each, str)]
            yield from read_each([row, *inner], partial(self._observe, trace=trace))
            for score in trace.get("scores") or ():
                yield from read_score_row({"traceId": trace["id"]} | score) if isinstance(score, dict) else ()

    def _observe(self, row: Document, trace: Document) -> Observation:
        metadata = mapping(row.get("metadata"))
        attributes = {f"{PREFIX}metadata.{key}": value for key, value in metadata.items()}
        for key, fields in _ATTRIBUTES.items():
            value = next((row[field] for field in fields if row.get(field) not in _ABSENT), None)
            if value is not None and (key, value) != ("langfuse.environment", "default"):
                attributes[key] = value
        if row is trace:
            attributes["langfuse.trace.name"] = row.get("name")
            trace_id, span_id, parent_id = row["id"], _TRACE_ROW, None
        else:
            # What another library wrote on the span is kept in the metadata, and is read in that library's dialect.
            attributes |= mapping(metadata.get("attributes"))
            attributes.setdefault("langfuse.release", trace.get("release"))
            trace_id, span_id = first(row, "traceId", "trace_id"), row["id"]
            parent_id = first(row, "parentObservationId", "parent_observation_id") or _TRACE_ROW
        timezone = "UTC"  # Blob storage writes UTC without saying so.
        seen = observe(
            Span(
                trace_id=read_id(trace_id, TRACE_DIGITS),
                span_id=read_id(span_id, SPAN_DIGITS),
                parent_id=read_id(parent_id, SPAN_DIGITS),
                name=label(row.get("name")) or "",
                started_ns=parse_time(first(row, "startTime", "start_time", "timestamp"), timezone),
                ended_ns=parse_time(first(row, "endTime", "end_time"), timezone),
                attributes=attributes,
                resource=read_resource(mapping(metadata.get("resourceAttributes"))),
                is_error=row.get("level") == "ERROR",
            )
        )
        seen.project = label(row.get("projectName"))
        return seen


def _rows(document: Document) -> list[Any]:
    if isinstance(trace := document.get("trace"), dict) and "observations" in document:
        return [trace | {"observations": document["observations"]}]
    rows = first(document, "data", "observations") if "id" not in document else None
    return rows if isinstance(rows, list) else [document]


def _is_observation(row: Any) -> bool:
    if not isinstance(row, dict) or "id" not in row or str(row.get("type")).strip().upper() not in _TYPES:
        return False
    return row.keys() >= {"traceId", "startTime"} or row.keys() >= {"trace_id", "start_time"}


def _is_trace(row: Any) -> bool:
    if not isinstance(row, dict) or "id" not in row or "type" in row:
        return False
    if isinstance(inner := row.get("observations"), list) and inner and _is_observation(inner[0]):
        return True
    return "timestamp" in row and "public" in row and not row.keys().isdisjoint(("sessionId", "session_id"))
