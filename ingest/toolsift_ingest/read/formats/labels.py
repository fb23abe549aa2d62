"""What records without spans have in common: a key made from their content, and labels under free names."""

from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.messages import read_menu, read_usage
from toolsift_ingest.read.messages.values import label
from toolsift_ingest.records import Menu, Observation, ObservationKind, Seen, Usage
from toolsift_ingest.times import DateOrder, parse_time

_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_LABELS = frozenset(
    {"conversation", "agent", "service", "environment", "service_version", "model", "provider", "subagent", "flow"}
)
_DURATIONS = (("duration_ms", 10**6), ("duration_s", 10**9))
_LONGEST_DURATION_NS = 366 * 86_400 * 10**9


def content_key(value: Any) -> str:
    """The same for the same JSON, whatever its spacing and key order."""
    return xxh3_128_hexdigest(_encode_sorted(value))


def read_repeated_menu(tools: Any) -> Menu | None:
    """Given as text, a list of tools that was read before gives the same `Menu`, which is then stored once."""
    return read_menu(msgspec.json.encode(tools) if isinstance(tools, list | dict) else tools)


def read_name(value: Any) -> str | None:
    """A name or id from a hand-made log, where it may be padded, or a whole number written as 7.0."""
    if isinstance(value, str):
        return label(value.strip())
    return label(int(value) if isinstance(value, float) and value.is_integer() else value)


def read_keyword(value: Any) -> str:
    """A role, a status or the like, in lower case. Empty where there is none."""
    return "" if value is None else str(value)[:40].strip().lower()


def usage_beside(line: dict[str, Any]) -> Usage | None:
    """The token counts that a logger put on its line, in a `usage` object or as fields of their own."""
    return read_usage(line.get("usage") or {key: value for key, value in line.items() if key.endswith("okens")})


def labelled(
    kind: ObservationKind, source: str, key: str, fields: dict[str, Any], timezone: str, dates: DateOrder | None = None
) -> Observation:
    """An observation with the labels and times among `fields`, which `find_fields` gave."""
    started_ns = parse_time(fields.get("time"), timezone, dates)
    ended_ns = parse_time(fields.get("end_time"), timezone, dates)
    if (duration_ns := _duration_ns(fields)) is not None:
        if started_ns is None and ended_ns is not None:
            started_ns = ended_ns - duration_ns
        elif started_ns is not None and ended_ns is None:
            ended_ns = started_ns + duration_ns
    names = {field: read_name(value) for field, value in fields.items() if field in _LABELS}
    return Seen(
        kind,
        source,
        key,
        started_ns=started_ns or ended_ns,
        ended_ns=ended_ns if started_ns else None,
        conversation_id=names.get("conversation"),
        agent=names.get("agent"),
        service=names.get("service"),
        environment=names.get("environment"),
        service_version=names.get("service_version"),
        model=names.get("model"),
        provider=names.get("provider"),
        thread=names.get("subagent"),
        flow=names.get("flow"),
    )


def _duration_ns(fields: dict[str, Any]) -> int | None:
    for field, unit_ns in _DURATIONS:
        if field in fields and any(map(str.isdigit, str(fields[field]))):  # A blank or "n/a" is no duration.
            try:
                duration_ns = round(float(fields[field]) * unit_ns)
            except (ValueError, OverflowError):
                raise BadRecord(f"{field} is not a plain number; write it as 1234.5, with no unit") from None
            return duration_ns if 0 <= duration_ns <= _LONGEST_DURATION_NS else None
    return None
