"""Tables whose cells wrap and link. A column's name decides its heading and format, unless the page does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift.dashboard import layout
from toolsift.dashboard.address import chosen, chosen_number, here, link, zone
from toolsift.dashboard.highlight import highlighted
from toolsift.dashboard.markup import (
    NOTHING,
    anchor,
    badge,
    cut,
    glimpse,
    html,
    joined,
    name,
    short_id,
    tool_link,
    tool_links,
)
from toolsift.plain_text import to_csv
from toolsift.wording import in_units, title_of
from toolsift_queries.browse.matching import NO_ACTION
from toolsift_queries.review.trends import TRENDS

Row = dict[str, Any]

PAGE_ROWS = 25
SHORT_TEXT, LONG_TEXT = 20, 40
CELL_CHARACTERS = 600
RANKED = {"severity": ("error", "warning", "note"), "trend": TRENDS}  # Columns that do not sort by alphabet.


def conversation_address(row: Row) -> str:
    return link("conversation", id=row["conversation_id"], call=row.get("call_index"), text=chosen("text"))


# How a value is drawn wherever a column has this name.
DRAWN_BY_NAME: dict[str, Callable[[Any], Markup]] = {
    "tool_id": tool_link,
    "intended_tool_id": tool_link,
    "tool_ids": tool_links,
    "arguments": glimpse,
    "result": glimpse,
    "action": name,
    "parameter": name,
    "patterns": lambda patterns: joined(map(badge, patterns)),
    **dict.fromkeys(["pattern", "outcome", "verdict", "choice", "proposal", "severity", "status", "trend"], badge),
}


@dataclass(frozen=True)
class Column:
    name: str
    title: str | None = None
    to: Callable[[Row], str | None] | None = None  # Where its cells lead.
    draw: Callable[[Row], Any] | None = None
    is_long: bool = False
    is_kept: bool = False  # Shown even where no row has a value, since `draw` has something to say then.


CONVERSATION = Column(
    "conversation_id", "Conversation", conversation_address, lambda row: short_id(row["conversation_id"])
)


def calls_address(row: Row, **match: Any) -> str:
    """To the calls of a row's tool, and of its action if the rows are by action."""
    action = (row["action"] or NO_ACTION) if "action" in row else None
    return link("calls", tool=row["tool_id"], action=action, **match)


def calls_of_tool(column: str, title: str | None = None, **match: Any) -> Column:
    """A count that leads to the calls of its row's tool."""

    def address(row: Row) -> str | None:
        return calls_address(row, **match) if row[column] and row["tool_id"] else None

    return Column(column, title, address)


def count_columns(match: Callable[[Row], dict[str, Any]], calls: str = "calls") -> list[Column]:
    """The columns `calls` and conversations, which lead to the calls that `match` gives for their row."""

    def column(name: str, **tab: str) -> Column:
        return Column(name, to=lambda row: link("calls", **match(row), **tab) if row[name] else None)

    return [column(calls), column("conversations", tab="conversations")]


def table(key: str, frame: pl.DataFrame, columns: Sequence[str | Column], *, rows: int = PAGE_ROWS) -> None:
    """Sorted and paged through the URL. The download has every row and column."""
    order = chosen(f"{key}_sort") or ""
    sorted_by = order.removeprefix("-")
    if sorted_by in frame.columns and not frame.schema[sorted_by].is_nested():
        values = frame[sorted_by]
        if sorted_by in RANKED and {*values} <= {*RANKED[sorted_by]}:
            values = values.cast(pl.String).cast(pl.Enum(RANKED[sorted_by]))
        frame = frame.sort(values, descending=order.startswith("-"), nulls_last=True, maintain_order=True)
    offset = page_offset(key, rows, frame.height)
    _draw(frame.slice(offset, rows), _with_values(frame, columns), key)
    footer(key, offset, rows, frame.height, lambda: frame)


def grid(frame: pl.DataFrame, columns: Sequence[str | Column]) -> None:
    """The rows as they are, for a page that does its own paging."""
    _draw(frame, _with_values(frame, columns), None)


def _with_values(frame: pl.DataFrame, columns: Sequence[str | Column]) -> list[Column]:
    described = (Column(column) if isinstance(column, str) else column for column in columns)
    return [column for column in described if column.is_kept or _has_values(frame[column.name])]


def _has_values(values: pl.Series) -> bool:
    return bool(values.list.len().sum() if values.dtype == pl.List else values.count())


def _draw(frame: pl.DataFrame, shown: list[Column], sort_key: str | None) -> None:
    styles = [_style(frame[column.name], column) for column in shown]
    head = joined(
        html('<th class="{}" scope="col">{}</th>', style, _heading(frame[column.name], column, style, sort_key))
        for column, style in zip(shown, styles, strict=True)
    )
    body = joined(
        html("<tr>{}</tr>", joined(_cell(row, column, style) for column, style in zip(shown, styles, strict=True)))
        for row in frame.iter_rows(named=True)
    )
    layout.put(
        html(
            '<div class="ts-table"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>',
            head,
            highlighted(body),
        )
    )


def page_offset(key: str, rows: int, total: int, default_page: int = 1) -> int:
    page = chosen_number(f"{key}_page") or default_page
    return min(page - 1, max(total - 1, 0) // rows) * rows


def footer(
    key: str,
    offset: int,
    rows: int,
    total: int,
    everything: Callable[[], pl.DataFrame] | None = None,
    neighbours: tuple[str, str] | None = None,
) -> None:
    """Links to the previous and next pages, by number unless `neighbours` names them, and a download."""
    previous, following = (here(**{f"{key}_page": page}) for page in neighbours or (offset // rows, offset // rows + 2))
    links = [offset and anchor("← Previous", previous), offset + rows < total and anchor("Next →", following)]
    count = f"{offset + 1:,} to {min(offset + rows, total):,} of {total:,}" if total > rows else f"{total:,} in all"
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.put(html('<div class="ts-pager"><span>{}</span>{}</div>', count, joined(links)))
        if everything:
            layout.download("CSV", f"{key}.csv", lambda: to_csv(everything()), quiet=True)


def _style(values: pl.Series, column: Column) -> str:
    if column.is_long:
        return "long"
    if values.dtype.is_numeric():
        return "number"
    if values.dtype.is_temporal():
        return "brief"
    if column.name in ("arguments", "result") or (values.dtype.is_nested() and column.name != "patterns"):
        return "long"
    if values.dtype != pl.String or column.name.endswith("_id"):
        return ""
    if (values.str.len_chars() > LONG_TEXT).any():
        return "long"
    return "" if column.name in DRAWN_BY_NAME or (values.str.len_chars() > SHORT_TEXT).any() else "unbroken"


def _heading(values: pl.Series, column: Column, style: str, sort_key: str | None) -> Markup:
    title = title_of(column.name) if column.title is None else column.title
    if title and values.dtype == pl.Datetime and values.count():
        title += f" ({zone()})"
    if sort_key is None or not title:
        return html("{}", title)
    ascending, descending = column.name, f"-{column.name}"
    current = chosen(f"{sort_key}_sort") or ""
    first = descending if style in ("number", "brief") else ascending
    following = {ascending: descending, descending: ascending}.get(current, first)
    arrow = {ascending: "\u00a0↑", descending: "\u00a0↓"}.get(current, "")
    return anchor(title + arrow, here(**{f"{sort_key}_sort": following}))


def _cell(row: Row, column: Column, style: str) -> Markup:
    value = row[column.name]
    if column.draw:
        content = column.draw(row) or NOTHING
    elif value is None:
        return html('<td class="{}">{}</td>', style, NOTHING)
    elif column.name in DRAWN_BY_NAME:
        content = DRAWN_BY_NAME[column.name](value)
    else:
        content = cut(in_units(column.name, value), CELL_CHARACTERS)
    return html('<td class="{}">{}</td>', style, anchor(content, column.to(row) if column.to else None))
