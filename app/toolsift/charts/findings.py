"""Charts of problems."""

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, daily_by, ranked_bars
from toolsift.charts.style import FAINT, PATTERN_COLOURS, VERMILION, figure, label, named_axis, rows_height
from toolsift.wording import title_of
from toolsift_queries.review.wording import phrase


def findings_by_day(rates_by_day: pl.DataFrame) -> go.Figure:
    """From `store.rates_by_day()`."""
    colours = {pattern: (title_of(pattern), colour) for pattern, colour in PATTERN_COLOURS.items()}
    return daily_by(rates_by_day, "pattern", "findings", colours, "Cases a day")


def worst_problems(problems: pl.DataFrame, top: int = 10) -> go.Figure:
    """From `store.problems()`."""
    worst = problems.head(top)
    names = [phrase(problem) for problem in worst.iter_rows(named=True)]
    parts = [
        Part(title_of(pattern), worst["conversations"] * (worst["pattern"] == pattern), colour)
        for pattern, colour in PATTERN_COLOURS.items()
    ]
    return ranked_bars(names, parts, "Conversations hurt").update_layout(hovermode="closest")


def confusion_heatmap(confusions: pl.DataFrame, top: int = 10) -> go.Figure:
    """From `store.confusions()`: its commonest pairs, with the tool called in rows and the right one in columns."""
    pairs = confusions.drop_nulls("intended_tool_id").sort("findings", descending=True, maintain_order=True).head(top)
    called = pairs["tool_id"].unique(maintain_order=True).to_list()
    intended = pairs["intended_tool_id"].unique(maintain_order=True).to_list()
    counts = {
        (tool, right): count for tool, right, count in confusions["tool_id", "intended_tool_id", "findings"].rows()
    }
    cells = [[counts.get((tool, right), 0) for right in intended] for tool in called]
    heatmap = go.Heatmap(
        z=cells,
        zmin=0,
        text=[[f"{count:,}" if count else "" for count in row] for row in cells],
        texttemplate="%{text}",
        textfont={"color": "#111", "size": 13},
        customdata=[[f"{label(tool)}<br>in place of {label(right)}" for right in intended] for tool in called],
        hovertemplate="%{customdata}<br>%{z:,} times<extra></extra>",
        colorscale=[[0, FAINT], [1e-9, "#fbe6d5"], [1, VERMILION]],
        showscale=False,
        xgap=3,
        ygap=3,
    )
    return figure(
        [heatmap],
        rows_height(called, 38) + 90,
        xaxis=named_axis(intended, max(14, 110 // max(len(intended), 1))) | {"title": "Should have been"},
        yaxis=named_axis(called) | {"title": "Called", "autorange": "reversed"},
    )
