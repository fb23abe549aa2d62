"""What came of earlier decisions, for the review and the decision page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toolsift.reports.document import Aside, Badge, Block, Column, Link, Paragraph, Row, Table, Text, aside
from toolsift.reports.links import address_of

if TYPE_CHECKING:
    import polars as pl


def _decision(row: Row) -> Text:
    author = f" by {row['by']}" if row["by"] else ""
    into = row["into"] and f"into {row['into']}."
    return Badge(row["choice"]), into, row["reason"], Aside(f"On {row['decided_on']}{author}")


def _status(row: Row) -> Text:
    return Badge(row["status"]), Badge("due") if row["is_due"] else None, Aside((row["note"], row["warning"]))


COLUMNS = (
    Column("tool_id"),
    Column("project"),
    Column("choice", "Decision", _decision),
    Column("status", cell=_status),
    Column("predicted_tokens", "Predicted"),
    Column("realised_tokens", "Realised"),
    Column("saved_usd", "Saved so far"),
    Column("review_on", "Look again"),
)


def follow_up_blocks(decisions: pl.DataFrame, removed_calls: pl.DataFrame) -> list[Block]:
    """From the store's methods of those names."""
    blocks: list[Block] = [
        Paragraph(Link(row["warning"], address_of("conversation", id=row["conversation_id"])), "warning")
        for row in removed_calls.iter_rows(named=True)
    ]
    if decisions.is_empty():
        return [
            *blocks,
            Paragraph(("No decision is recorded.", Link("Candidates wait in the decision queue.", "decide"))),
        ]
    return [
        *blocks,
        Table("decisions", decisions, COLUMNS, rows=25),
        aside("As of the newest data. Predicted and realised savings are definition tokens a request."),
    ]
