"""A report as blocks of plain text. No block holds markup: each renderer escapes all of it, ours and the traces'."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TEXT_CHARACTERS = 600


class Code(str):
    """Arguments or a result, as a fact's text or in a cell."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_aside: bool = False


@dataclass(frozen=True)
class Item:
    title: str
    facts: Sequence[tuple[str, str | None]] = ()  # Each a label and its text. Those with no text are not shown.
    is_marked: bool = False


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()  # The columns that are set to the right.
    marked_rows: Sequence[int] = ()


@dataclass(frozen=True)
class Chart:
    """Drawn only by a renderer that can show it, since Plotly is slow to import."""

    draw: Callable[[ModuleType], Figure]  # Is given `toolsift.charts`.


Block: TypeAlias = Paragraph | Items | Table | Chart


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    opening: Sequence[Paragraph]
    sections: Sequence[Section]


def shortened(text: str, characters: int = TEXT_CHARACTERS) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"
