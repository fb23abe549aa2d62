"""Names and numbers as a heading, a sentence or a cell shows them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from toolsift.plain_text import format_value

# Where a name with spaces for its underscores does not read well.
TITLES = {
    "silent_no_op": "Silent no-op",
    "any": "Any mistake",
    "failure": "Failed call",
    "ok": "OK",
    "tool_id": "Tool",
    "tool_ids": "Tools",
    "intended_tool_id": "Should have been",
    "conversation_id": "Conversation",
    "started_at": "Time",
    "first_at": "First seen",
    "last_at": "Last seen",
    "duration_ms": "Duration",
    "median_ms": "Median time",
    "p95_ms": "95th percentile",
    "cost_usd": "Cost",
    "wasted_usd": "Wasted cost",
    "patterns": "Findings",
    "is_recovered": "Recovered",
    "tokens_per_request": "Tokens a request",
    "last_call_at": "Last call",
    "first_offered_at": "First offered",
    "last_offered_at": "Last offered",
    "changed_at": "First seen",
    "ok_calls": "OK",
    "empty_calls": "Empty",
    "error_calls": "Errors",
    "unknown_calls": "Unknown",
    "carried_tokens": "Carried forward",
}


def title_of(name: str) -> str:
    words = name.replace("_", " ")
    return TITLES.get(name, words[:1].upper() + words[1:])


def outcome_of(call: Mapping[str, Any]) -> str:
    """A call that the user turned down did not fail."""
    return "refused" if call["is_refusal"] else str(call["outcome"])


def in_units(column: str, value: Any) -> str:
    if value is None:
        return "–"
    if column.endswith("usd") and 0 < value < 0.0001:
        return "< $0.0001"
    if column.endswith("_ms") and value < 1:
        return "< 1 ms"
    if column.endswith("_ms"):
        return f"{value:,.0f} ms" if value < 1000 else f"{value / 1000:,.1f} s"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    is_whole = isinstance(value, float) and value.is_integer() and not column.endswith(("usd", "share", "rate"))
    return format_value(column, int(value) if is_whole else value)


def dollars(amount: float | Decimal | None) -> str:
    return in_units("usd", amount)


def percent(share: float | Decimal) -> str:
    """Never rounded to none or all, which would say something else."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def compact(number: float | Decimal) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if abs(float(number)) >= size:
            return f"{float(number) / size:.1f}{suffix}"
    return f"{number:,.0f}"


def signed(unit: str, change: float | None) -> str | None:
    return None if change is None else f"{'−' if change < 0 else '+' if change else ''}{in_units(unit, abs(change))}"


def titled(names: Iterable[str]) -> dict[str, str]:
    return {name: title_of(name) for name in names}
