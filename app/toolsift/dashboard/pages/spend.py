"""What tools cost: their definitions, arguments, results, and those results carried into later requests."""

from typing import Any

import polars as pl

from toolsift import charts
from toolsift.charts.style import title_of
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link
from toolsift.dashboard.markup import html, joined, small
from toolsift.dashboard.tables import Column, Row
from toolsift.dashboard.view import View

TABS = {
    "tool": "By tool",
    "server": "By server",
    "day": "By day",
    "agent": "By agent",
    "model": "By model",
    "parts": "Whole bill",
    "budget": "Context budget",
    "definitions": "Definitions",
}
TOKEN_COLUMNS: list[str | Column] = [
    Column("definition_tokens", "Definitions"),
    Column("argument_tokens", "Arguments"),
    Column("result_tokens", "Results"),
    "carried_tokens",
    "total_tokens",
    "cost_usd",
]


def show(view: View) -> None:
    totals = view.ask(view.store.spend_totals)
    layout.answer(totals.sentence(), view.coverage.sentence())
    if caveats := totals.caveats():
        layout.note(joined(caveats, "<br>"), "warning")
    match tab := layout.tabs(TABS):
        case "parts":
            _parts(view.ask(view.store.spend_breakdown))
        case "budget":
            _budget(view.ask(view.store.menu_budget))
        case "definitions":
            _definitions(view.ask(view.store.definitions))
        case _:
            _grouped(view.ask(view.store.spend, tab), tab)


def _grouped(spend: pl.DataFrame, by: str) -> None:
    if spend.is_empty() or (by == "day" and not spend["day"].count()):
        layout.empty(f"No spend by {by}", "It needs calls or requests, and for days their times.")
        return
    subject = "tool_id" if by == "tool" else by
    if spend["total_tokens"].sum():
        figure = charts.spend_by_day(spend) if by == "day" else charts.spend_ranking(spend, subject)
        layout.chart(figure, "spend", days_to=link("spend") if by == "day" else None)

    def calls(row: Row, **match: Any) -> str | None:
        value = row[subject]
        narrowed = {"since": value, "until": value} if by == "day" else {by: value}
        return link("calls", **narrowed, **match) if value and row["calls"] else None

    columns: list[str | Column] = [
        "tool_id" if by == "tool" else Column(by, draw=lambda row: str(row[by] or "Not recorded"), is_kept=True),
        Column("calls", to=calls),
        *TOKEN_COLUMNS,
        Column("wasted_share", "Wasted", lambda row: row["wasted_share"] and calls(row, pattern="any")),
    ]
    tables.table(f"spend_by_{by}", spend.reverse() if by == "day" else spend, columns)


def _parts(breakdown: pl.DataFrame) -> None:
    if not breakdown["tokens"].sum():
        layout.empty("No bill to divide", "No request recorded its usage or its messages.")
        return
    layout.chart(charts.spend_parts(breakdown), "parts")
    layout.put(small("The parts add up to the providers' total. The two “other” rows are what tools do not explain."))
    part = Column("part", draw=lambda row: title_of(row["part"]))
    tables.table("bill", breakdown, [part, "side", "tokens", "share", "cost_usd"])


def _budget(budget: pl.DataFrame) -> None:
    if budget.is_empty():
        layout.empty("No menus", "No request has a recorded or catalogued tool list.")
        return
    meaning = "Each agent's latest menu against {}, or else against its model's context window."
    layout.put(small(html(meaning, html("<code>[spend] context_budget</code>"))))
    sizes = ["tools", "menu_tokens", "preamble_tokens", "prose_share", "budget_tokens", "budget_share"]
    tables.table("budget", budget, ["agent", "model", "requests", *sizes])


def _definitions(definitions: pl.DataFrame) -> None:
    if not definitions["tokens"].count():
        layout.empty("No definitions", "Record tool definitions in the traces, or load a catalog.")
        return
    layout.chart(charts.definition_sizes(definitions), "definitions")
    sizes = ["tokens", "prose_tokens", "structure_tokens", "prose_share", "offers"]
    tables.table("definitions", definitions, ["tool_id", *sizes, Column("family", "Counted as")])
