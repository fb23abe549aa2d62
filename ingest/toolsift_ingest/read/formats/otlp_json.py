"""OTLP as JSON: traces and logs, from an exporter, the Collector's file exporter, Tempo or Jaeger's v3 API."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.json_values import NOT_UTF_8, decode
from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.dialects.logs import LogEvents
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.messages.usage import read_count
from toolsift_ingest.read.spans import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    Event,
    Resource,
    Span,
    is_error_code,
    read_id,
    read_nanoseconds,
    read_resource,
)
from toolsift_ingest.records import Observation

_SIGNALS = frozenset({"resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches"})
_METRICS = frozenset({"resourceMetrics", "resource_metrics"})  # A Collector may write every signal to one file.
_WRAPPERS = ("trace", "result")  # Of Tempo's v2 API and Jaeger's v3.
_SNAKE = re.compile(r"_([a-z])")


class _Message(Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: str | None = None
    int_value: int | float | str | None = None
    double_value: float | str | None = None
    bool_value: bool | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Map | None" = None


class _Array(_Message):
    values: list[_Value] | None = None


class _Attribute(_Message):
    key: str = ""
    value: _Value | None = None


class _Map(_Message):
    values: list[_Attribute] | None = None


class _Attributed(_Message):
    attributes: list[_Attribute] | None = None
    name: str | None = None


class _Status(_Message):
    code: int | float | str | None = None
    message: str | None = None


class _Record(_Attributed):
    trace_id: str | None = None
    span_id: str | None = None


class _Span(_Record):
    dropped_attributes_count: int | float | str | None = None
    parent_span_id: str | None = None
    trace_state: str | None = None
    start_time_unix_nano: int | float | str | None = None
    end_time_unix_nano: int | float | str | None = None
    events: list[_Attributed] | None = None
    status: _Status | None = None


class _Log(_Record):
    time_unix_nano: int | float | str | None = None
    observed_time_unix_nano: int | float | str | None = None
    event_name: str | None = None
    body: _Value | None = None


class _Scope(_Message):
    scope: _Attributed | None = None
    spans: list[msgspec.Raw] | None = None  # Decoded one at a time, they stay in the processor's cache.
    log_records: list[_Log] | None = None


class _Group(_Message):
    resource: _Attributed | None = None
    scope_spans: list[_Scope] | None = None
    instrumentation_library_spans: list[_Scope] | None = None  # The name before OTLP 0.15, which Tempo kept.
    scope_logs: list[_Scope] | None = None


class _Request(_Message):
    resource_spans: list[_Group] | None = None
    batches: list[_Group] | None = None
    resource_logs: list[_Group] | None = None


_Emitter = tuple[_Attributed | None, _Attributed | None]  # A resource and a scope.
_decode_span = msgspec.json.Decoder(_Span).decode
_decode_request = msgspec.json.Decoder(_Request).decode


class OtlpJson(Reader):
    name = "OTLP JSON"

    def recognises(self, document: Document) -> bool:
        request = _unwrap(document)
        if isinstance(batches := request.get("batches"), list) and batches:
            return isinstance(batches[0], dict) and any("spans" in key.lower() for key in batches[0])
        return not (_SIGNALS.isdisjoint(request) and _METRICS.isdisjoint(request))

    def read(self, document: Document) -> Records:
        return _read_by_parts(_unwrap(document))

    def read_bytes(self, data: bytes) -> Records | None:
        return _read_whole(data)


def read_json_request(data: bytes) -> Records:
    """The observations of one export request, and a `BadRecord` for each span or log record that cannot be read.

    Raises `BadRecord` if the bytes are no export request.
    """
    if (records := _read_whole(data)) is not None:
        return records
    try:
        document = decode(data)
    except ValueError:
        raise BadRecord("the body is not valid JSON") from None
    if not isinstance(document, dict):
        raise BadRecord("the body is not a JSON object")
    return list(_read_by_parts(document))


def _read_whole(data: bytes) -> Records | None:
    try:
        request = _decode_request(data)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return None
    groups = [*(request.resource_spans or ()), *(request.batches or ()), *(request.resource_logs or ())]
    scopes = [(group, scope) for group in groups for scope in _scopes(group)]
    return _read_scopes(scopes) if scopes else None


def _scopes(group: _Group) -> list[_Scope]:
    return group.scope_spans or group.instrumentation_library_spans or group.scope_logs or []


def _read_scopes(scopes: list[tuple[_Group, _Scope]]) -> Iterator[Observation | BadRecord]:
    logs = LogEvents()
    for group, scope in scopes:
        resource = _resource(group.resource, scope.scope)
        yield from read_each(scope.spans or (), partial(_decode_and_observe, resource))
        yield from read_each(scope.log_records or (), partial(_observe_log, resource, logs))


def _decode_and_observe(resource: Resource, encoded: msgspec.Raw) -> Observation:
    try:
        record = _decode_span(encoded)
    except UnicodeDecodeError:
        raise BadRecord(NOT_UTF_8) from None
    except msgspec.DecodeError:
        return _convert_span(resource, decode(bytes(encoded)))
    return _observe_span(resource, record)


def _read_by_parts(request: Document) -> Iterator[Observation | BadRecord]:
    """The slow way, for a request with a bad part or with the field names of the .proto files."""
    if "resource_spans" in request or "resource_logs" in request:
        request = _camel_case(request)
    logs = LogEvents()
    for group in _objects(request, "resourceSpans", "batches", "resourceLogs"):
        for scope in _objects(group, "scopeSpans", "instrumentationLibrarySpans", "scopeLogs"):
            try:
                resource = _resource(*msgspec.convert([group.get("resource"), scope.get("scope")], _Emitter))
            except msgspec.ValidationError:
                resource = Resource()
            yield from read_each(_listed(scope, "spans"), partial(_convert_span, resource))
            yield from read_each(_listed(scope, "logRecords"), partial(_convert_log, resource, logs))


def _convert_span(resource: Resource, fields: Any) -> Observation:
    return _observe_span(resource, msgspec.convert(fields, _Span))


def _convert_log(resource: Resource, logs: LogEvents, fields: Any) -> Observation | None:
    return _observe_log(resource, logs, msgspec.convert(fields, _Log))


def _listed(holder: Document, key: str) -> list[Any]:
    entries = holder.get(key) or []
    if not isinstance(entries, list):
        raise BadRecord(f"`{key}` is not a list")
    return entries


def _objects(holder: Document, *keys: str) -> Iterator[Document]:
    for key in keys:
        for entry in _listed(holder, key):
            if not isinstance(entry, dict):
                raise BadRecord(f"`{key}` holds something other than objects")
            yield entry


def _unwrap(document: Document) -> Document:
    for key in _WRAPPERS:
        if isinstance(inner := document.get(key), dict) and not _SIGNALS.isdisjoint(inner):
            return inner
    return document


def _camel_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_camel_case(entry) for entry in value]
    if isinstance(value, dict):
        return {_SNAKE.sub(lambda match: match[1].upper(), key): _camel_case(entry) for key, entry in value.items()}
    return value


def _observe_span(resource: Resource, record: _Span) -> Observation:
    span = Span(
        read_id(record.trace_id, TRACE_DIGITS),
        read_id(record.span_id, SPAN_DIGITS),
        read_id(record.parent_span_id, SPAN_DIGITS),
        record.name or "",
        read_nanoseconds(record.start_time_unix_nano),
        read_nanoseconds(record.end_time_unix_nano),
        _plain_map(record.attributes),
        resource,
        trace_state=record.trace_state,
    )
    if record.events:
        span.events = [Event(event.name or "", _plain_map(event.attributes)) for event in record.events]
    if (status := record.status) and status.code:
        span.is_error, span.status_message = is_error_code(status.code), status.message
    if record.dropped_attributes_count:
        span.dropped_attributes = read_count(record.dropped_attributes_count) or 0
    return observe(span)


def _observe_log(resource: Resource, logs: LogEvents, record: _Log) -> Observation | None:
    ids = read_id(record.trace_id, TRACE_DIGITS), read_id(record.span_id, SPAN_DIGITS)
    time_ns = read_nanoseconds(record.time_unix_nano) or read_nanoseconds(record.observed_time_unix_nano)
    event = Span(*ids, None, record.event_name or "", time_ns, None, _plain_map(record.attributes), resource)
    return logs.observe(event, _plain(record.body))


def _resource(resource: _Attributed | None, scope: _Attributed | None) -> Resource:
    return read_resource(_plain_map(resource.attributes if resource else None), scope.name if scope else None)


def _plain_map(attributes: list[_Attribute] | None) -> dict[str, Any]:
    return {
        attribute.key: value.string_value or _plain(value)
        for attribute in attributes or ()
        if (value := attribute.value) is not None
    }


def _plain(value: _Value | None) -> Any:
    if value is None:
        return None
    if (number := value.int_value) is not None:
        return (
            int(number) if isinstance(number, str) and number.lstrip("-").isdecimal() and len(number) < 21 else number
        )
    if value.array_value is not None:
        return [_plain(entry) for entry in value.array_value.values or ()]
    if value.kvlist_value is not None:
        return {entry.key: _plain(entry.value) for entry in value.kvlist_value.values or ()}
    if value.string_value is not None:
        return value.string_value
    return value.bool_value if value.double_value is None else value.double_value
