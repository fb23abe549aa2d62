"""What the review and the postmortem share: one document, rendered several ways."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from toolsift.reports.document import Aside, Column, Document
from toolsift.reports.html import to_html
from toolsift.reports.markdown import to_markdown
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import listed
from toolsift_queries.window import LABELS, Filters

if TYPE_CHECKING:
    import polars as pl

CHANGE = Column("summary", "Change", lambda row: (row["summary"], Aside(row["detail"])))


class Report(ABC):
    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def tables(self) -> dict[str, pl.DataFrame]: ...

    def markdown(self, url: str | None = None) -> str:
        """For a ticket. Given the dashboard's `url`, its counts and examples link there."""
        return to_markdown(self.document(), _checked(url))

    def html(self, url: str | None = None) -> str:
        """One file with charts, which opens offline."""
        return to_html(self.document(), _checked(url))

    def rows(self) -> pl.DataFrame:
        """All its tables as one, with the name of each in the column `section`."""
        import polars as pl

        tables = [table.select(pl.lit(name).alias("section"), pl.all()) for name, table in self.tables().items()]
        return pl.concat(tables, how="diagonal_relaxed")

    def _repr_markdown_(self) -> str:
        return self.markdown()


def only(filters: Filters) -> str | None:
    """The filters in force, as a sentence."""
    labels = [f"{name.replace('_', ' ')} {value}" for name, value in filters.items() if name in LABELS and value]
    return f"Only {listed(labels, len(labels))}." if labels else None


def _checked(url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://[^\s<>()|?#]+", url):
        raise ToolsiftError(
            f"{url!r} is not a dashboard's address. Give one such as https://tools.example.com/toolsift."
        )
    return url and url.rstrip("/")
