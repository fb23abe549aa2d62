"""What the review and the postmortem share: one document, rendered several ways."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from toolsift.plain_text import format_value
from toolsift.reports.document import Document, Paragraph, Table
from toolsift.reports.html import to_html
from toolsift.reports.markdown import to_markdown

if TYPE_CHECKING:
    import polars as pl


class Report(ABC):
    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def tables(self) -> dict[str, pl.DataFrame]: ...

    def markdown(self) -> str:
        """For a ticket."""
        return to_markdown(self.document())

    def html(self) -> str:
        """One file with charts, which opens offline."""
        return to_html(self.document())

    def rows(self) -> pl.DataFrame:
        """All its tables as one, with the name of each in the column `section`."""
        import polars as pl

        tables = [table.select(pl.lit(name).alias("section"), pl.all()) for name, table in self.tables().items()]
        return pl.concat(tables, how="diagonal_relaxed")

    def _repr_markdown_(self) -> str:
        return self.markdown()


def table(frame: pl.DataFrame, header: Mapping[str, str], most: int, rest: str) -> list[Table | Paragraph]:
    """The first rows of the columns in `header` that hold anything, and where to find the `rest`."""
    shown = frame.head(most)
    columns = [name for name in header if shown[name].null_count() < shown.height]
    figures = [index for index, name in enumerate(columns) if frame.schema[name].is_numeric()]
    rows = [[_cell(name, row[name]) for name in columns] for row in shown.iter_rows(named=True)]
    more = [Paragraph(f"And {frame.height - most:,} more: {rest}.", is_aside=True)] if frame.height > most else []
    return [Table([header[name] for name in columns], rows, figures), *more]


def _cell(column: str, value: Any) -> str:
    if value is None or isinstance(value, list):
        return ", ".join(value or ())
    if isinstance(value, float) and not column.endswith("usd"):
        return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2f}"
    text = format_value(column, value)
    if column.startswith("change_") and value:
        return f"+{text}" if value > 0 else f"-{format_value(column, -value)}"
    return text[:16] if column.endswith("_at") else text
