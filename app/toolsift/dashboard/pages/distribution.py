"""How calls spread over tools: the head and the long tail."""

import polars as pl

from toolsift import charts
from toolsift.dashboard import layout, tables
from toolsift.dashboard.markup import badge
from toolsift.dashboard.tables import Column, calls_address, calls_of_tool
from toolsift.dashboard.view import View
from toolsift.wording import percent
from toolsift_ingest.wording import counted

BARS = 20


def show(view: View) -> None:
    tools = view.ask_local(view.store.tools)
    head, tail = tools.filter(tier="head"), tools.filter(tier="tail")
    if head.is_empty():
        layout.answer("No tool was called.", view.coverage.sentence())
        layout.empty("No calls", "Widen the window or clear a filter.")
        return
    sentence = (
        f"{head.height:,} of {counted(tools.height, 'called tool')} took {percent(head['share'].sum())} of calls."
    )
    if tail.height:
        sentence += f" The other {tail.height:,} took {percent(tail['share'].sum())}."
    layout.answer(sentence, view.coverage.sentence())
    by_action = layout.tabs({"tools": "By tool", "actions": "By action"}) == "actions"
    if by_action:
        tools = view.ask_local(view.store.tools, by_action=True)
    bars = tools.filter(pl.col("calls") > 0).head(BARS).iter_rows(named=True)
    layout.chart(charts.call_distribution(tools, top=BARS), "distribution", rows_to=map(calls_address, bars))
    columns: list[str | Column] = [
        "tool_id",
        *(["action"] if by_action else []),
        Column("tier", draw=lambda row: row["tier"] and badge(row["tier"])),
        calls_of_tool("calls"),
        *([calls_of_tool("dispatched_calls", "Dispatched", via="any")] if tools["dispatched_calls"].sum() else []),
        "share",
        Column("cumulative_share", "Running share"),
        calls_of_tool("conversations", tab="conversations"),
        calls_of_tool("error_rate", outcome="error"),
        calls_of_tool("findings", pattern="any"),
        Column("median_ms", to=lambda row: calls_address(row, order="slowest")),
    ]
    tables.table("tools", tools, columns)
