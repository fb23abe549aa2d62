"""How an eval's cases are spread over tools, and how a run did on them."""

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, ranked_bars
from toolsift.charts.style import ACCENT, GREY, VERMILION


def eval_outcomes(by_tool: pl.DataFrame, top: int = 12) -> go.Figure:
    """From `score.by_tool()`: the expected tools with the most wrong picks."""
    rows = by_tool.head(top)
    parts = [Part("Right", rows["right"], ACCENT), Part("Wrong", rows["wrong"], VERMILION)]
    return ranked_bars(rows["expected"].to_list(), [*parts, Part("No answer", rows["errors"], GREY)], "Cases")
