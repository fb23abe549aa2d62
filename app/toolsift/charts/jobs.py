"""The chart of an incident."""

from datetime import timedelta

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, daily_bars
from toolsift.charts.style import GREY, PALE, VERMILION, label

LEAD_IN = timedelta(days=28)


def problem_course(by_day: pl.DataFrame, changes: pl.DataFrame) -> go.Figure:
    """From a postmortem's `spread.by_day` and `changes`: the conversations hurt each day, and the likely cause."""
    if first_hurt := by_day.filter(pl.col("hurt_conversations") > 0)["day"].first():
        by_day = by_day.filter(pl.col("day") >= pl.lit(first_hurt) - LEAD_IN)
    hurt = by_day["hurt_conversations"]
    parts = [Part("With the problem", hurt, VERMILION), Part("Without it", by_day["conversations"] - hurt, PALE)]
    chart = daily_bars([by_day["day"]] * 2, parts, "Conversations a day")
    for cause in changes.filter(pl.col("verdict") == "likely").iter_rows(named=True):
        # A day's bar is centred on its midnight, so its left edge is at noon the day before.
        edge = f"{cause['changed_at'] - timedelta(days=1):%Y-%m-%d} 12:00"
        chart.add_shape(type="line", x0=edge, x1=edge, y0=0, y1=1, yref="paper", line={"color": GREY, "dash": "dot"})
        text = label(cause["summary"], 60)
        chart.add_annotation(x=edge, y=1, yref="paper", text=text, showarrow=False, xanchor="right", yanchor="bottom")
    return chart
