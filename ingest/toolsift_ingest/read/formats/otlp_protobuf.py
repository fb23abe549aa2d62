"""OTLP as protobuf. The messages are walked directly: `MessageToDict` is five times slower."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeAlias

from google.protobuf.message import DecodeError

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.dialects.logs import LogEvents
from toolsift_ingest.read.formats.reader import Reader, Records
from toolsift_ingest.read.formats.span_errors import read_each
from toolsift_ingest.read.spans import Event, Resource, Span, is_error_code, read_nanoseconds, read_resource
from toolsift_ingest.records import Observation

Signal: TypeAlias = Literal["traces", "logs", "metrics"]

_LENGTH_DELIMITED = 2
_FIXED_64 = 1
_MAX_PARTS = 300_000  # An SDK sends 512 spans at a time, and the Collector 8,192.
_SAMPLED = 1_000
# Every signal's request nests the same way, under the same field numbers: resources, scopes, records.
_GROUPS = _RESOURCE = _SCOPE = 1
_SCOPES = _RECORDS = 2
# A span starts at field 7. A log record has its times at 1 and 11. A metric has no such field.
_SIGNAL_OF_TIME_FIELD: dict[int, Signal] = {7: "traces", 8: "traces", 1: "logs", 11: "logs"}


class OtlpProtobuf(Reader):
    name = "OTLP protobuf"
    is_binary = True

    def read_bytes(self, data: bytes) -> Records | None:
        signal = find_signal(data)
        if signal is None or signal == "metrics":
            return None if signal is None else ()
        return read_protobuf_traces(data) if signal == "traces" else read_protobuf_logs(data)


def find_signal(data: bytes) -> Signal | None:
    """Which signal an export request holds, judged by its first record. None if the bytes are no such request."""
    try:
        groups = _nested(data, _GROUPS)
        scopes = (scope for group in islice(groups, _SAMPLED) for scope in _nested(group, _SCOPES))
        record = next((record for scope in islice(scopes, _SAMPLED) for record in _nested(scope, _RECORDS)), None)
        if record is None:
            return "traces" if data.startswith(b"\n") else None
        fields = [(field.field_number, field.wire_type, field.data) for field in _unknown_fields(record)]
    except BadRecord:
        return None
    for number, wire_type, _ in fields:
        if wire_type == _FIXED_64 and number in _SIGNAL_OF_TIME_FIELD:
            return _SIGNAL_OF_TIME_FIELD[number]
    sizes = {number: len(value) for number, wire_type, value in fields if wire_type == _LENGTH_DELIMITED}
    if (sizes.get(1), sizes.get(2)) == (16, 8):  # A trace id and a span id.
        return "traces"
    return "metrics" if 1 in sizes else "logs" if 5 in sizes or 6 in sizes else None


def read_protobuf_traces(data: bytes) -> Records:
    """The observations of an `ExportTraceServiceRequest`, and a `BadRecord` for each span that cannot be read.

    Raises `BadRecord` if the bytes are no such request.
    """
    from opentelemetry.proto.trace.v1.trace_pb2 import Span as Message

    return _read(_split(data), partial(_observe_span, Message))


def read_protobuf_logs(data: bytes) -> Records:
    """As `read_protobuf_traces`, for an `ExportLogsServiceRequest`."""
    from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord as Message

    return _read(_split(data), partial(_observe_log, Message, LogEvents()))


def _split(data: bytes) -> list[tuple[Resource, list[bytes]]]:
    """Each scope's records, still encoded: one invalid string then fails one record, not the request."""
    from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
    from opentelemetry.proto.resource.v1.resource_pb2 import Resource as ResourceMessage

    scopes = []
    fields = _Fields()
    for group in map(fields.of, fields.of(data)[_GROUPS]):
        attributes = _plain_map(_parse(ResourceMessage, b"".join(group[_RESOURCE])).attributes)
        for scope in map(fields.of, group[_SCOPES]):
            library = _parse(InstrumentationScope, b"".join(scope[_SCOPE])).name
            scopes.append((read_resource(attributes, library), scope[_RECORDS]))
    return scopes


def _read(scopes: list[tuple[Resource, list[bytes]]], read: Callable[[Resource, bytes], Observation | None]) -> Records:
    for resource, records in scopes:
        yield from read_each(records, partial(read, resource))


def _parse(message: Any, data: bytes) -> Any:
    try:
        return message.FromString(data)
    except DecodeError:
        raise BadRecord("the protobuf message is damaged, or holds text that is not UTF-8") from None


def _unknown_fields(data: bytes) -> Any:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    return UnknownFieldSet(_parse(Empty, data))


def _nested(data: bytes, number: int) -> Iterator[bytes]:
    fields = _unknown_fields(data)
    return (field.data for field in fields if (field.field_number, field.wire_type) == (number, _LENGTH_DELIMITED))


class _Fields:
    """Opens the nested messages of one request, within a limit: an empty one takes two bytes and real time to open."""

    def __init__(self) -> None:
        self._count = 0

    def of(self, data: bytes) -> defaultdict[int, list[bytes]]:
        """A message's nested messages and strings, by field number."""
        found = _unknown_fields(data)
        self._count += len(found)
        if self._count > _MAX_PARTS:
            raise BadRecord(f"the request holds over {_MAX_PARTS:,} resources, scopes and records; send it as several")
        fields = defaultdict(list)
        for field in found:
            if field.wire_type == _LENGTH_DELIMITED:
                fields[field.field_number].append(field.data)
        return fields


def _observe_span(shape: Any, resource: Resource, data: bytes) -> Observation:
    message = _parse(shape, data)
    status, events = message.status, message.events
    return observe(
        Span(
            _hex(message.trace_id),
            _hex(message.span_id),
            _hex(message.parent_span_id),
            message.name,
            read_nanoseconds(message.start_time_unix_nano),
            read_nanoseconds(message.end_time_unix_nano),
            _plain_map(message.attributes),
            resource,
            [Event(event.name, _plain_map(event.attributes)) for event in events] if events else (),
            is_error_code(status.code),
            status.message,
            message.dropped_attributes_count,
            message.trace_state,
        )
    )


def _observe_log(shape: Any, logs: LogEvents, resource: Resource, data: bytes) -> Observation | None:
    message = _parse(shape, data)
    time_ns = read_nanoseconds(message.time_unix_nano or message.observed_time_unix_nano)
    attributes = _plain_map(message.attributes)
    record = Span(_hex(message.trace_id), _hex(message.span_id), None, message.event_name, time_ns, None, attributes)
    record.resource = resource
    return logs.observe(record, _plain(message.body))


def _hex(identifier: bytes) -> str | None:
    return identifier.hex() if identifier.strip(b"\0") else None


def _plain_map(attributes: Any) -> dict[str, Any]:
    return {attribute.key: (value := attribute.value).string_value or _plain(value) for attribute in attributes}


def _plain(value: Any) -> Any:
    if number := value.int_value:
        return number
    field = value.WhichOneof("value")
    if field == "array_value":
        return [_plain(entry) for entry in value.array_value.values]
    if field == "kvlist_value":
        return _plain_map(value.kvlist_value.values)
    return None if field in (None, "bytes_value") else getattr(value, field)
