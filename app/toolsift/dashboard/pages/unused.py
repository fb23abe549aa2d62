"""Tools that were offered and never called, each with a verdict, and the lists to read beside them."""

import polars as pl

from toolsift import charts
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import here, link
from toolsift.dashboard.markup import anchor, badge, html, small
from toolsift.dashboard.tables import Column, calls_of_tool
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import compact, dollars, percent
from toolsift_ingest.wording import counted

VERDICT_COLUMNS: list[str | Column] = [
    "tool_id",
    Column("verdict", draw=lambda row: html("{}{}", badge(row["verdict"]), small(row["reason"])), is_long=True),
    "offers",
    Column("observed_days", "Days observed"),
    Column(
        "max_call_rate",
        "True call rate, at most",
        draw=lambda row: row["max_call_rate"] and f"{row['max_call_rate']:.2%}",
    ),
    "last_call_at",
    "tokens_per_request",
    Column("saving_usd", "Cost in window"),
]


def show(view: View) -> None:
    unused = view.ask_local(view.store.unused)
    if unused.is_empty() and view.ask_local(view.store.definitions).is_empty():
        layout.answer("No tool list is known here, so tools with no calls cannot be known.", view.coverage.sentence())
        layout.empty(
            "A tool that was never called is in no span",
            html(
                "Record tool definitions in the traces, run <code>toolsift catalog</code>, or {}.",
                anchor("upload a tool list", link("sources")),
            ),
        )
        return
    layout.answer(_sentence(unused), view.coverage.sentence())
    if (rate := view.store.settings.unused.sample_rate) < 1:
        layout.note(f"Only {percent(rate)} of conversations are traced, and the verdicts allow for that.", "warning")
    unmatched = view.ask_local(view.store.unmatched)
    if unmatched.height and unused.height:
        names = anchor(f"the {counted(unmatched.height, 'called name')} that no tool list has", here(tab="unmatched"))
        layout.note(html("Before you delete, read {}.", names), "warning")
    titles = {"rare": "Rare but consequential", "mistaken": "Called only by mistake", "unmatched": "Unmatched names"}
    match layout.tabs({"verdicts": "Never called", **titles}):
        case "verdicts":
            _verdicts(unused)
        case "rare":
            consequence = Column("consequence", draw=lambda row: badge(row["consequence"]))
            _listing(
                "consequential",
                view.ask_local(view.store.consequential),
                ["tool_id", consequence, calls_of_tool("calls"), "last_call_at", "offers", "tokens_per_request"],
                "Recovery, destructive and pinned tools that are rarely called. They are never proposed for deletion.",
            )
        case "mistaken":
            meant = Column("intended_tools", "Should have been")
            _listing(
                "mistaken",
                view.ask_local(view.store.mistaken),
                ["tool_id", calls_of_tool("calls"), meant, "last_call_at", "tokens_per_request"],
                "Tools whose every call was a wrong-tool finding. Their calls hide that nobody needs them.",
            )
        case _:
            errors = calls_of_tool("error_calls", outcome="error")
            _listing(
                "unmatched",
                unmatched,
                ["tool_id", calls_of_tool("calls"), errors, "last_call_at", "may_be"],
                "Names that were called but are in no menu or catalog. One may be another spelling of a listed tool.",
            )


def _sentence(unused: pl.DataFrame) -> str:
    if unused.is_empty():
        return "Every offered tool was called."
    sentence, doomed = f"{counted(unused.height, 'offered tool')} had no call.", unused.filter(verdict="delete")
    if doomed.is_empty():
        return f"{sentence} The evidence does not support deleting any."
    return f"{sentence} {deletable(doomed)}"


def deletable(doomed: pl.DataFrame) -> str:
    sentence = f"{counted(doomed.height, 'tool')} can be deleted"
    if not (tokens := doomed["saving_tokens"].sum()):
        return f"{sentence}."
    at_least, cost = "at least " if doomed["is_partial"].any() else "", doomed["saving_usd"].sum()
    return (
        f"{sentence}, which would have saved {at_least}{compact(tokens)} tokens{f' ({dollars(cost)})' if cost else ''}."
    )


def _verdicts(unused: pl.DataFrame) -> None:
    if unused.is_empty():
        layout.empty("No unused tools", anchor("See how rarely some are called", link("distribution")))
        return
    if unused["tokens_per_request"].sum():
        layout.chart(charts.unused_cost(unused), "unused")
    tables.table("unused", unused, VERDICT_COLUMNS)
    layout.put(anchor("Record a decision about these →", link("decide")))


def _listing(key: str, rows: pl.DataFrame, columns: list[str | Column], meaning: str) -> None:
    if rows.is_empty():
        layout.empty("None", meaning)
    else:
        layout.put(small(meaning))
        tables.table(key, rows, columns)
