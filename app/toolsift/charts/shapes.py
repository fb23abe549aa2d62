"""The two shapes that most charts take."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.style import figure, label, named_axis, rows_height

DAY_MS = 86_400_000


class Part(NamedTuple):
    title: str
    values: pl.Series
    colour: str


def ranked_bars(names: Sequence[str], parts: Sequence[Part], unit: str, number: str = ",.0f") -> go.Figure:
    """A horizontal bar for each name, top down, stacked from the parts that have any value."""
    totals = [sum(part.values[row] or 0 for part in parts) for row in range(len(names))]
    rows = list(range(len(names)))
    bars = [
        go.Bar(
            x=part.values.to_list(),
            y=rows,
            orientation="h",
            name=label(part.title),
            marker_color=part.colour,
            customdata=[label(name) for name in names],
            hovertemplate=f"%{{customdata}}<br>%{{fullData.name}}: %{{x:{number}}}<extra></extra>",
        )
        for part in parts
        if part.values.sum()
    ]
    sums = go.Scatter(
        x=totals,
        y=rows,
        mode="text",
        texttemplate=f"  %{{x:{number}}}",
        textposition="middle right",
        cliponaxis=False,
        showlegend=False,
        hoverinfo="skip",
    )
    longest = max(totals, default=0) or 1
    return figure(
        [*bars, sums],
        rows_height(names),
        showlegend=len(parts) > 1,
        xaxis={"title": unit, "range": [0, longest * 1.15], "showticklabels": False, "showgrid": False},
        yaxis=named_axis(names) | {"range": [len(names) - 0.5, -0.5]},
    )


def daily_bars(days: Sequence[pl.Series], parts: Sequence[Part], unit: str, number: str = ",.0f") -> go.Figure:
    """A stack for each day. Each part comes with its own days."""
    bars = [
        go.Bar(
            x=part_days.to_list(),
            y=part.values.to_list(),
            name=label(part.title),
            marker_color=part.colour,
            width=DAY_MS * 0.8,
            hovertemplate=f"%{{y:{number}}}",
        )
        for part_days, part in zip(days, parts, strict=True)
        if part.values.sum()
    ]
    is_few = sum(max(part.values.drop_nulls(), default=0) for part in parts) < 6  # No half calls on the axis.
    counts = {"title": unit, "dtick": 1 if is_few else None}
    return figure(bars, showlegend=True, hovermode="x unified", xaxis=day_axis(days), yaxis=counts)


def day_axis(days: Sequence[pl.Series]) -> dict[str, object]:
    """At least a week wide, so that a single day is not one wall of colour over an axis of hours."""
    axis: dict[str, object] = {
        "type": "date",
        "tickformat": "%b %-d",
        "hoverformat": "%a %b %-d, %Y",
        "showgrid": False,
    }
    every_day = [day for series in days for day in series]
    if every_day and max(every_day) - min(every_day) < timedelta(7):
        axis |= {"range": [max(every_day) - timedelta(7), max(every_day) + timedelta(1)], "dtick": DAY_MS}
    elif every_day and max(every_day) - min(every_day) > timedelta(180):
        axis["tickformat"] = "%b %-d, %Y"
    return axis


def daily_by(frame: pl.DataFrame, by: str, value: str, colours: dict[str, tuple[str, str]], unit: str) -> go.Figure:
    """Daily stacks from a frame with one row per day and group. `colours` gives each group's title and colour."""
    groups = [frame.filter(pl.col(by) == group) for group in colours]
    parts = [Part(title, rows[value], colour) for rows, (title, colour) in zip(groups, colours.values(), strict=True)]
    return daily_bars([rows["day"] for rows in groups], parts, unit)
