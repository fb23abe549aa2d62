"""Colours, titles and layout that every chart shares. They read on a light and on a dark background."""

import html
import re
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from toolsift.plain_text import for_terminal

# The Okabe-Ito palette, which readers with any common colour blindness can tell apart.
VERMILION, ORANGE, PURPLE, SKY, GREEN = "#d55e00", "#e69f00", "#cc79a7", "#56b4e9", "#009e73"
ACCENT, RED, YELLOW, GREY = "#4573e0", "#d1435b", "#b99a1e", "#8a94a6"
INDIGO = "#6a5acd"
PALE, FAINT = "rgba(128,138,157,0.45)", "rgba(128,138,157,0.2)"

PATTERN_COLOURS = {
    "wrong_tool": VERMILION,
    "bad_argument": ORANGE,
    "thrash": PURPLE,
    "silent_no_op": SKY,
    "failure": INDIGO,
}
TONES = {
    RED: ("error", "delete", "new", "worse", "removed", "deleted", "missing", "likely", "wrong", "outage", "turn_off"),
    YELLOW: (
        "warning",
        "remove_from_this_agent's_menu",
        "remove_from_this_project's_menu",
        "trim",
        "reworded",
        "due",
        "partial",
        "possible",
        "pending",
        "partly_done",
    ),
    GREEN: ("success", "keep", "fixed", "better", "done", "right", "added", "kept", "resident"),
    ACCENT: ("info", "ok", "merge", "chain", "defer", "scope", "merged", "chained", "deferred", "head"),
}
COLOURS = PATTERN_COLOURS | {value: colour for colour, values in TONES.items() for value in values}

LABEL_WIDTH = 56
LABEL_LINES = 3
WORDS = re.compile(r"[^ /_.-]+[ /_.-]*|[ /_.-]+")  # A line may break after a separator of a name too.


def colour_of(value: str) -> str:
    return COLOURS.get(value.replace(" ", "_"), GREY)


def label(text: str, width: int = LABEL_WIDTH) -> str:
    """Trace text as a chart shows it: wrapped, and with none of the tags that Plotly would obey."""
    lines = [""]
    for word in WORDS.findall(" ".join(for_terminal(text[: width * (LABEL_LINES + 1)]).split())):
        for start in range(0, len(word), width):
            if len(lines[-1] + word[start : start + width].rstrip()) > width:
                lines.append("")
            lines[-1] += word[start : start + width]
    if len(lines) > LABEL_LINES:
        lines = [*lines[: LABEL_LINES - 1], lines[LABEL_LINES - 1] + "…"]
    return "<br>".join(html.escape(line.strip(), quote=False) for line in lines)


def named_axis(names: Sequence[str], width: int = LABEL_WIDTH) -> dict[str, Any]:
    """An axis of positions 0, 1, ..., so that equal names and names like numbers or dates each keep their place."""
    return {
        "tickmode": "array",
        "tickvals": list(range(len(names))),
        "ticktext": [label(name, width) for name in names],
        "showgrid": False,
        "ticklabelstandoff": 6,
    }


def rows_height(names: Sequence[str], row: int = 25) -> int:
    lines = max((label(name).count("<br>") + 1 for name in names), default=1)
    return 90 + len(names) * (row + 13 * (lines - 1))


def figure(traces: Sequence[Any], height: int = 300, **layout: Any) -> go.Figure:
    axis = {
        "automargin": True,
        "gridcolor": FAINT,
        "zeroline": False,
        "fixedrange": True,
        "showline": False,
        "ticks": "",
    }
    shared = {
        "template": "none",
        "height": height,
        "margin": {"l": 10, "r": 20, "t": 30, "b": 10},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "barmode": "stack",
        "bargap": 0.25,
        "xaxis": axis,
        "yaxis": axis,
    }
    return go.Figure(traces, shared).update_layout(layout)
