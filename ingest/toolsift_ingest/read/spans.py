"""A span or log event as every container gives it to the dialects."""

import binascii
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.messages.values import first, label

TRACE_DIGITS = 32
SPAN_DIGITS = 16
_LATEST_NS = 2**63 - 1
_HEX = re.compile(r"(?:0x)?([0-9a-f]+)")


class Resource(Struct, frozen=True, gc=False):
    """What is said of the process that emitted a span."""

    service: str | None = None
    environment: str | None = None
    service_version: str | None = None
    conversation_id: str | None = None  # Of a process that serves one conversation, as a command-line agent does.
    library: str | None = None  # The name of the instrumentation scope.


class Event(Struct, gc=False):
    name: str
    attributes: dict[str, Any]


class Span(Struct, gc=False):
    """Attributes are plain Python values. A log event is a span too, with the ids of the span that it was logged in."""

    trace_id: str | None
    span_id: str | None
    parent_id: str | None
    name: str
    started_ns: int | None
    ended_ns: int | None
    attributes: dict[str, Any]
    resource: Resource = Resource()
    events: Sequence[Event] = ()
    is_error: bool = False
    status_message: str | None = None
    dropped_attributes: int = 0
    trace_state: str | None = None


def read_resource(attributes: dict[str, Any], library: str | None = None) -> Resource:
    service = label(attributes.get("service.name"))
    return Resource(
        service=None if service is None or service.startswith("unknown_service") else service,
        environment=label(
            first(attributes, "deployment.environment.name", "deployment.environment", "langfuse.environment")
        ),
        service_version=label(first(attributes, "service.version", "langfuse.release")),
        conversation_id=label(first(attributes, "gen_ai.conversation.id", "session.id")),
        library=library,
    )


def read_id(value: Any, digits: int) -> str | None:
    """An id in lower-case hex, from hex, base64 or a number. None for an absent or zero id."""
    if not value:
        return None
    if type(value) is str and len(value) == digits:
        text = value.lower()
    elif isinstance(value, int):
        text = f"{value:0{digits}x}"
    elif not isinstance(value, str):
        raise BadRecord("a trace id or span id is neither text nor a number")
    elif value.endswith("="):  # Both sizes of id need padding in base64, so it is never taken for hex.
        try:
            text = binascii.a2b_base64(value.replace("-", "+").replace("_", "/")).hex()
        except ValueError:
            raise BadRecord("a trace id or span id is neither hex nor base64") from None
    else:  # Jaeger and Tempo leave leading zeros out. Langfuse lets an application choose any text.
        match = _HEX.fullmatch(value.lower())
        text = match[1].zfill(digits) if match else value
    return text if text.strip("0") else None


def read_nanoseconds(value: int | float | str | None) -> int | None:
    """A time in the unit that OTLP prescribes. Zero is not set."""
    try:
        time_ns = int(value or 0)
    except (ValueError, OverflowError):
        raise BadRecord("a time is not a whole number of nanoseconds") from None
    if not 0 <= time_ns <= _LATEST_NS:
        raise BadRecord("a time lies before 1970 or after the year 2262")
    return time_ns or None


def is_error_code(code: Any) -> bool:
    """Whether a status code, as a number or by any of its names, is the one for an error."""
    return code == 2 or (isinstance(code, str) and ("ERROR" in code.upper() or code == "2"))
