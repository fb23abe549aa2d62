"""The columns of each answer that is worked out in Python, so that one with no rows has them too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

COLUMNS = {
    "collapse": "kind name tools tool_ids server reason calls tokens_before tokens_after tokens_saved walks "
    "follow_share carried round_trips_saved definition help gives_up step_id",
    "kept_apart": "tool tool_id server apart_from cause reason",
    "breadth": "tool tool_id server selector actions unused_actions calls parameters definition_tokens is_too_broad "
    "advice",
    "long_tail": "tool tool_id server verdict reason conversations use_share break_even_share definition_tokens "
    "resident_tokens discovery_tokens",
    "toolsets": "toolset basis agent flow tools left_out tokens_before tokens_after conversations served_share "
    "has_evidence",
    "plan": "step_id kind is_chosen is_decided summary tools tool_ids new_tool tokens_before tokens_after tokens_saved "
    "replayed_tokens_saved replayed_saved_usd is_cost_partial round_trips_saved conversations_lacking",
    "mapping": "tool tool_id server fate new_tool selector action is_deferred step_id",
    "lint": "rule severity tool tool_id server parameter evidence fix findings wasted_tokens calls",
}
LISTS = frozenset({"tools", "tool_ids", "carried", "apart_from", "actions", "unused_actions", "left_out"})
COUNTS = frozenset({"calls", "walks", "parameters", "conversations", "findings", "tokens", "trips"})


def frame_of(rows: list[dict[str, Any]], answer: str) -> pl.DataFrame:
    """A column's name gives its type. One that a row lacks is NULL there."""
    import polars as pl

    def kind(name: str) -> pl.DataType:
        words = name.split("_")
        if name in LISTS:
            return pl.List(pl.String)
        if words[0] in ("is", "has"):
            return pl.Boolean()
        if words[-1] in ("share", "usd"):
            return pl.Float64()
        return pl.Int64() if COUNTS.intersection(words) else pl.String()

    names = COLUMNS[answer].split()
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in names}, {name: kind(name) for name in names})
