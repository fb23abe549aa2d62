"""A report as blocks of plain text, which the dashboard, Markdown and HTML each draw.

No block holds markup: each renderer escapes all of it, ours and the traces'.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

Row: TypeAlias = dict[str, Any]


class Code(str):
    """Arguments or a result."""


class Badge(str):
    """One of a column's few values, such as a pattern or a trend."""


@dataclass(frozen=True)
class Link:
    text: Text
    address: str | None  # From the dashboard's root. With none, or no dashboard, only the text is shown.


@dataclass(frozen=True)
class Aside:
    text: Text


Text: TypeAlias = "str | Link | Aside | tuple[Text, ...] | None"  # The parts of a tuple are joined with spaces.


@dataclass(frozen=True)
class Paragraph:
    text: Text
    tone: str | None = None  # `info` or `warning`, to set it apart.


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    detail: str = ""
    address: str | None = None


@dataclass(frozen=True)
class Stats:
    stats: Sequence[Stat]


@dataclass(frozen=True)
class Item:
    title: Text
    facts: Sequence[tuple[str, Text]]  # Each a label and its text. Those with no text are not shown.
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]


@dataclass(frozen=True)
class Column:
    name: str
    title: str | None = None
    cell: Callable[[Row], Text] | None = None  # By default its value, in the units that its name implies.


@dataclass(frozen=True)
class Table:
    """The page sorts it and pages through it. An export holds its first rows. Columns with no value are left out."""

    name: str
    frame: pl.DataFrame
    columns: Sequence[Column]
    rows: int = 12


@dataclass(frozen=True)
class Grid:
    """Rows as a file shows them. Pages draw a `Table` instead."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    figures: Sequence[int] = ()  # The columns that are set to the right.
    marked_rows: Sequence[int] = ()


@dataclass(frozen=True)
class Chart:
    """Drawn only by a renderer that can show it, since Plotly is slow to import."""

    name: str
    draw: Callable[[ModuleType], Figure]  # Is given `toolsift.charts`.
    days_to: str | None = None  # Where a day's bar leads, with that day as the window.


@dataclass(frozen=True)
class Timeline:
    steps: pl.DataFrame
    focus: int | None


Block: TypeAlias = Paragraph | Stats | Items | Table | Grid | Chart | Timeline


@dataclass(frozen=True)
class Section:
    key: str  # Its tab on a page.
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    headline: str
    notes: Text
    opening: Sequence[Block]
    sections: Sequence[Section]


def aside(text: Text) -> Paragraph:
    return Paragraph(text and Aside(text))


def badges(name: str, title: str | None = None) -> Column:
    return Column(name, title, lambda row: row[name] and Badge(row[name]))


def counts(name: str, title: str | None, to: Callable[[Row], str | None]) -> Column:
    """Numbers that lead to what they count."""
    return Column(name, title, lambda row: Link(f"{row[name]:,}", to(row)) if row[name] else "0" * (row[name] == 0))
