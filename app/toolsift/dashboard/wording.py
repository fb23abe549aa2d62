"""Numbers as a sentence or a cell shows them."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

from toolsift.charts.style import title_of
from toolsift.plain_text import format_value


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
