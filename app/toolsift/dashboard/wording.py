"""Numbers as a sentence or a cell shows them."""

from datetime import datetime
from typing import Any

from toolsift.plain_text import format_value


def in_units(column: str, value: Any) -> str:
    if value is None:
        return "–"
    if column.endswith("_ms"):
        return f"{value:,.0f} ms" if value < 1000 else f"{value / 1000:,.1f} s"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return format_value(column, value)


def dollars(amount: float | None) -> str:
    return in_units("usd", amount)


def percent(share: float) -> str:
    """Never rounded to none or all, which would say something else."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def compact(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if abs(number) >= size:
            return f"{number / size:.1f}{suffix}"
    return f"{number:,.0f}"
