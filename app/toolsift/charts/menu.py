"""Charts of a shrinking menu: merges, chains, the plan and lint."""

import plotly.graph_objects as go
import polars as pl

from toolsift.charts.shapes import Part, ranked_bars
from toolsift.charts.style import ACCENT, GREEN, GREY, RED, colour_of, figure, label, named_axis
from toolsift.wording import title_of


def merge_savings(merges: pl.DataFrame, top: int = 12) -> go.Figure:
    """From the merges of `store.collapse()`."""
    best = merges.drop_nulls("tokens_before").head(top)
    names = [f"{name} ({len(tools)} tools)" for name, tools in best["name", "tools"].rows()]
    saved = (best["tokens_before"] - best["tokens_after"]).clip(0)
    parts = [Part("Kept by the draft", best["tokens_before"] - saved, ACCENT), Part("Removed", saved, GREEN)]
    return ranked_bars(names, parts, "Tokens of the definitions")


def chain_diagram(chains: pl.DataFrame, top: int = 6) -> go.Figure:
    """From the chains of `store.collapse()`: a row of tools for each, with what is carried from one to the next."""
    rows = chains.head(top).rows(named=True)
    longest = max((len(chain["tools"]) for chain in rows), default=2)
    width = 110 // longest
    traces, arrows = [], []
    for row, chain in enumerate(rows):
        places = list(range(len(chain["tools"])))
        traces.append(
            go.Scatter(
                x=places,
                y=[row] * len(places),
                mode="markers+text",
                marker={"size": 20, "color": ACCENT},
                text=[label(tool, width) for tool in chain["tools"]],
                textposition="bottom center",
                textfont={"size": 13},
                cliponaxis=False,
                hovertemplate=f"Walked {chain['walks']:,} times<extra></extra>",
            )
        )
        for place, carried in zip(places[:-1], chain["carried"], strict=False):
            ends = {"x": place + 1, "y": row, "ax": place, "ay": row, "axref": "x", "ayref": "y"}
            arrows.append(ends | {"text": "", "arrowhead": 2, "arrowcolor": GREY, "standoff": 15, "startstandoff": 15})
            if carried:
                arrows.append(
                    {"x": place + 0.5, "y": row, "text": label(carried, width), "showarrow": False, "yshift": 13}
                )
    return figure(
        traces,
        40 + 95 * len(rows),
        annotations=arrows,
        showlegend=False,
        xaxis={"visible": False, "range": [-0.5, longest - 0.5]},
        yaxis=named_axis([f"{chain['walks']:,} times" for chain in rows]) | {"range": [len(rows) - 0.4, -0.4]},
    )


def plan_waterfall(steps: pl.DataFrame) -> go.Figure:
    """From `store.plan()`: today's menu, what each kind of step takes off it, and what is left."""
    kinds = steps.group_by("kind", maintain_order=True).agg(pl.col("tokens_saved").sum(), pl.col("is_chosen").sum())
    before, after = steps.select(pl.first("tokens_before"), pl.last("tokens_after")).fill_null(0).row(0)
    changes = [-saved for saved in kinds["tokens_saved"]]
    names = [f"{title_of(kind)} ({count})" for kind, count in kinds["kind", "is_chosen"].rows()]
    waterfall = go.Waterfall(
        x=list(range(len(names) + 2)),
        y=[before, *changes, after],
        measure=["absolute", *["relative"] * len(names), "absolute"],
        text=[f"{before:,}", *(f"{change:+,}" if change else "0" for change in changes), f"{after:,}"],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
        totals={"marker": {"color": ACCENT}},
        decreasing={"marker": {"color": GREEN}},
        increasing={"marker": {"color": RED}},
        connector={"line": {"color": GREY, "width": 1}},
    )
    return figure(
        [waterfall], xaxis=named_axis(["Today", *names, "After"]), yaxis={"title": "Definition tokens a request"}
    )


def flaws_by_rule(lint: pl.DataFrame, top: int = 10) -> go.Figure:
    """From `store.lint()`."""
    severities = ("error", "warning", "note")
    counts = [(pl.col("severity") == severity).sum().alias(severity) for severity in severities]
    rules = lint.group_by("rule").agg(pl.len(), *counts).sort("len", "rule", descending=[True, False]).head(top)
    parts = [Part(title_of(severity), rules[severity], colour_of(severity)) for severity in severities]
    return ranked_bars([title_of(rule) for rule in rules["rule"]], parts, "Flaws")
