"""Charts of what tools cost."""

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, daily_bars, ranked_bars
from toolsift.charts.style import ACCENT, GREEN, GREY, PALE, colour_of
from toolsift.wording import title_of

# Hues that no pattern has.
TOKEN_PARTS = {
    "definition_tokens": ("Definitions", ACCENT),
    "argument_tokens": ("Arguments", GREY),
    "result_tokens": ("Results", GREEN),
    "carried_tokens": ("Carried forward", "#7fcfb8"),
}


def _token_parts(spend: pl.DataFrame) -> list[Part]:
    return [Part(title, spend[column], colour) for column, (title, colour) in TOKEN_PARTS.items()]


def spend_ranking(spend: pl.DataFrame, by: str = "tool_id", top: int = 15) -> go.Figure:
    """From `store.spend()` by tool, server, agent or model. `by` is the column that names each row."""
    dearest = spend.sort("total_tokens", descending=True, nulls_last=True, maintain_order=True).head(top)
    return ranked_bars(dearest[by].fill_null("Not recorded").to_list(), _token_parts(dearest), "Tokens", ".3~s")


def spend_by_day(spend: pl.DataFrame) -> go.Figure:
    """From `store.spend("day")`."""
    dated = spend.drop_nulls("day")
    parts = [*_token_parts(dated), Part("Not tools", dated["other_tokens"], PALE)]
    return daily_bars([dated["day"]] * len(parts), parts, "Tokens a day")


def spend_parts(breakdown: pl.DataFrame) -> go.Figure:
    """From `store.spend_breakdown()`."""
    parts = [
        Part(title_of(side), breakdown["tokens"] * (breakdown["side"] == side), colour)
        for side, colour in (("input", ACCENT), ("output", GREEN))
    ]
    return ranked_bars([title_of(part) for part in breakdown["part"]], parts, "Tokens", ".3~s")


def definition_sizes(definitions: pl.DataFrame, top: int = 15) -> go.Figure:
    """From `store.definitions()`."""
    largest = definitions.drop_nulls("tokens").head(top)
    parts = [Part("Prose", largest["prose_tokens"], ACCENT), Part("Structure", largest["structure_tokens"], GREY)]
    return ranked_bars(largest["tool_id"].to_list(), parts, "Tokens a request")


def oversized_savings(oversized: pl.DataFrame, top: int = 15) -> go.Figure:
    """From `store.oversized()`."""
    largest = oversized.head(top)
    parts = [Part("Over the cap", largest["saving_tokens"], GREEN)]
    return ranked_bars(largest["tool_id"].to_list(), parts, "Tokens that a cap would have saved", ".3~s")


def unused_cost(unused: pl.DataFrame, top: int = 15) -> go.Figure:
    """From `store.unused()`: what each tool that was never called adds to a request. Those that can go lead."""
    sized = unused.filter(pl.col("tokens_per_request") > 0)
    can_go = pl.col("ground").is_in(["unused", "others"])
    largest = sized.sort(can_go, "tokens_per_request", descending=True, maintain_order=True).head(top)
    parts = [
        Part(title_of(verdict), largest["tokens_per_request"] * (largest["verdict"] == verdict), colour_of(verdict))
        for verdict in largest["verdict"].unique(maintain_order=True)
    ]
    return ranked_bars(largest["tool_id"].to_list(), parts, "Definition tokens a request").update_layout(
        showlegend=True
    )
