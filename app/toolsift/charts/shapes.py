"""The two shapes that most charts take."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.style import figure, label, named_axis, rows_height

DAY_MS = 86_400_000
HALF_DAY, WEEK = timedelta(hours=12), timedelta(7)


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
    every_day = [day for series in days for day in series]
    spanned = (max(every_day) - min(every_day)).days + 1 if every_day else 1  # A lone day is no wall of colour.
    bars = [
        go.Bar(
            x=part_days.to_list(),
            y=part.values.to_list(),
            name=label(part.title),
            marker_color=part.colour,
            width=DAY_MS * min(0.8, 0.12 * spanned),
            hovertemplate=f"%{{y:{number}}}",
        )
        for part_days, part in zip(days, parts, strict=True)
        if part.values.sum()
    ]
    is_few = sum(max(part.values.drop_nulls(), default=0) for part in parts) < 6  # No half calls on the axis.
    counts = {"title": unit, "dtick": 1 if is_few else None}
    return figure(bars, showlegend=True, hovermode="x unified", xaxis=day_axis(days), yaxis=counts)


def day_axis(days: Sequence[pl.Series]) -> dict[str, object]:
    """From the first day to the last: any day beyond them would read as one on which nothing happened."""
    every_day = [datetime.combine(day, time()) for series in days for day in series]
    axis: dict[str, object] = {"type": "date", "hoverformat": "%a %b %-d, %Y", "showgrid": False}
    if not every_day:
        return axis
    first, last = min(every_day), max(every_day)
    return axis | {
        "range": [first - HALF_DAY, last + HALF_DAY],
        "dtick": DAY_MS if last - first < WEEK else None,
        "tickformat": "%b %-d, %Y" if last - first > timedelta(180) else "%b %-d",
    }


def daily_by(frame: pl.DataFrame, by: str, value: str, colours: dict[str, tuple[str, str]], unit: str) -> go.Figure:
    """Daily stacks from a frame with one row per day and group. `colours` gives each group's title and colour."""
    groups = [frame.filter(pl.col(by) == group) for group in colours]
    parts = [Part(title, rows[value], colour) for rows, (title, colour) in zip(groups, colours.values(), strict=True)]
    return daily_bars([rows["day"] for rows in groups], parts, unit)
