"""Turns typed rows into DataFrames that keep their columns when there are no rows."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, date, datetime
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import astuple

if TYPE_CHECKING:
    import polars as pl


def frame_of(kind: type[Struct], rows: Iterable[Struct], timezone: str = "UTC") -> pl.DataFrame:
    """Times go in as UTC and come out in the time zone."""
    import polars as pl

    def column_type(hint: Any) -> Any:
        if get_origin(hint) is UnionType:
            return column_type(get_args(hint)[0])
        if get_origin(hint) is list:
            return pl.List(column_type(get_args(hint)[0]))
        plain = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean, date: pl.Date}
        return pl.Datetime("us") if hint is datetime else plain[hint]

    hints = get_type_hints(kind)
    schema = {name: column_type(hints[name]) for name in kind.__struct_fields__}
    return in_zone(pl.DataFrame(list(map(astuple, rows)), schema, orient="row"), timezone)


def local(moment: datetime, timezone: str) -> datetime:
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(timezone)).replace(tzinfo=None)


def in_zone(frame: pl.DataFrame, timezone: str) -> pl.DataFrame:
    import polars as pl

    if timezone == "UTC":
        return frame
    return frame.with_columns(pl.col(pl.Datetime).dt.convert_time_zone(timezone).dt.replace_time_zone(None))
