"""Charts of calls: how they spread over tools, days and durations."""

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, daily_by, ranked_bars
from toolsift.charts.style import ACCENT, GREY, PALE, colour_of, figure, named_axis
from toolsift.wording import title_of


def call_distribution(tools: pl.DataFrame, top: int = 25) -> go.Figure:
    """From `store.tools()`: the head, then the long tail, whose end is one bar."""
    called = tools.filter(pl.col("calls") > 0)
    shown, rest = called.head(top), called.slice(top)
    actions = shown["action"] if "action" in shown.columns else [None] * shown.height
    names = [f"{tool} · {action}" if action else tool for tool, action in zip(shown["tool_id"], actions, strict=True)]
    parts = [
        Part(title, shown["calls"] * (shown["tier"] == tier), colour)
        for tier, title, colour in (("head", "Head", ACCENT), ("tail", "Long tail", GREY))
    ]
    if rest.height:
        names.append(f"{rest.height:,} more")
        for part, tier in zip(parts, ("head", "tail"), strict=True):
            part.values.append(rest.select(pl.col("calls").filter(pl.col("tier") == tier).sum()).to_series())
    return ranked_bars(names, parts, "Calls")


def calls_by_day(call_trend: pl.DataFrame) -> go.Figure:
    """From a frame with the columns day, outcome and calls."""
    colours = {"ok": ACCENT, "empty": GREY, "error": colour_of("error"), "unknown": PALE}
    titled = {outcome: (title_of(outcome), colour) for outcome, colour in colours.items()}
    return daily_by(call_trend, "outcome", "calls", titled, "Calls a day")


def latency_histogram(latency: pl.DataFrame) -> go.Figure:
    """From a frame with the columns to_ms and calls. Bins that hold no call are drawn too, so that a gap shows."""
    counts = dict(latency["to_ms", "calls"].rows())
    ends = [end for power in range(64) if min(counts, default=1) <= (end := 2.0**power) <= max(counts, default=0)]
    names = [f"< {end:.0f} ms" if end < 1000 else f"< {end / 1000:,.0f} s" for end in ends]
    bars = go.Bar(
        y=[counts.get(end, 0) for end in ends], marker_color=ACCENT, hovertemplate="%{y:,} calls<extra></extra>"
    )
    return figure([bars], xaxis=named_axis(names) | {"title": "Duration"}, yaxis={"title": "Calls"})
