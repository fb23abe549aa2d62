"""Everything about one tool, and the list to pick it from."""

import msgspec
import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.api.browse import ARGUMENT_SAMPLE
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link, select
from toolsift.dashboard.definitions import parameters, reworded
from toolsift.dashboard.markup import (
    anchor,
    badge,
    card,
    cut,
    folded,
    glimpse,
    html,
    joined,
    name,
    preformatted,
    prose,
    small,
)
from toolsift.dashboard.pages.calls import CALL_COLUMNS
from toolsift.dashboard.pages.findings import CONFUSION_COLUMNS, PROBLEM_COLUMNS, rate_stats
from toolsift.dashboard.pages.spend import TOKEN_COLUMNS
from toolsift.dashboard.tables import Column, Row, calls_of_tool
from toolsift.dashboard.view import View
from toolsift.reports.document import Stat
from toolsift.reports.problems import problems_sentence
from toolsift.wording import in_units, percent
from toolsift_ingest.wording import counted

NEWEST_CALLS = 10
NEWEST_VERSIONS = 20
VALUE_IN_A_LINK = 500  # Characters.


def show(view: View) -> None:
    tool_id = select("Tool", "tool", view.choices.get("tool", []), placeholder="Choose a tool", width=420)
    if tool_id is None:
        _every_tool(view)
    elif tool_id not in view.choices.get("tool", []):
        layout.empty("No tool has this name", anchor("See them all", link("tool")))
    else:
        _one_tool(view, tool_id)


def _every_tool(view: View) -> None:
    called, defined = view.ask_local(view.store.tools), view.ask_local(view.store.definitions)
    tools = (
        called.select("tool_id", "calls", "findings", "last_call_at")
        .join(defined["tool_id", "description", "tokens"], "tool_id", "full", coalesce=True)
        .with_columns(pl.col("calls", "findings").fill_null(0))
        .sort("calls", "tool_id", descending=[True, False])
    )
    layout.answer(f"{counted(tools.height, 'tool')}, of which {called.height:,} had a call.", view.coverage.sentence())
    if tools.height:
        about = Column("description", draw=lambda row: cut(row["description"] or "", 160), is_long=True)
        counts = [calls_of_tool("calls"), calls_of_tool("findings", pattern="any")]
        tables.table(
            "tools",
            tools,
            ["tool_id", about, *counts, Column("tokens", "Tokens a request"), "last_call_at"],
            rows=50,
        )


def _one_tool(view: View, tool_id: str) -> None:
    outcomes = view.ask(view.store.call_outcomes, tool=tool_id)
    total = outcomes.row(0, named=True)
    calls = anchor(counted(total["calls"], "call"), link("calls", tool=tool_id))
    failed = f", of which {total['error_calls']:,} failed" if total["error_calls"] else ""
    sentence = html("{} had {}{}.", name(tool_id), calls, failed)
    if passed_on := view.ask(view.store.count_calls, via=tool_id):
        others = anchor(counted(passed_on, "call"), link("calls", via=tool_id))
        sentence += html(" As a dispatcher, it passed {} on to other tools.", others)
    layout.answer(sentence, view.coverage.sentence())
    if not total["calls"] and not passed_on:
        for row in view.ask_local(view.store.unused).filter(tool_id=tool_id).iter_rows(named=True):
            layout.note(html("{} {}", badge(row["verdict"]), row["reason"]), row["verdict"])
    titles = {"activity": "Activity", "arguments": "Actions and arguments"} if total["calls"] else {}
    match layout.tabs(titles | {"definition": "Definition", "problems": "Problems", "spend": "Spend"}):
        case "activity":
            _activity(view, tool_id, total)
        case "arguments":
            _arguments(view, tool_id, outcomes)
        case "definition":
            _history(view.ask_local(view.store.definitions, every_version=True).filter(tool_id=tool_id))
        case "problems":
            _problems(view, tool_id)
        case _:
            _spend(view.ask(view.store.spend).filter(tool_id=tool_id))


def _activity(view: View, tool_id: str, total: Row) -> None:
    def outcome(key: str, title: str) -> Stat:
        calls = total[f"{key}_calls"]
        address = link("calls", tool=tool_id, outcome=key) if calls else None
        return Stat(title, f"{calls:,}", f"{percent(calls / total['calls'])} of calls", address)

    slowest = f"95% within {in_units('p95_ms', total['p95_ms'])}" if total["p95_ms"] is not None else "not recorded"
    layout.stats(
        outcome("ok", "OK"),
        outcome("empty", "Empty"),
        outcome("error", "Errors"),
        *([outcome("unknown", "Outcome unknown")] if total["unknown_calls"] else []),
        Stat(
            "Median time",
            in_units("median_ms", total["median_ms"]),
            slowest,
            link("calls", tool=tool_id, order="slowest"),
        ),
    )
    trend, latency = view.ask(view.store.call_trend, tool=tool_id), view.ask(view.store.latency, tool=tool_id)
    figures = {
        "trend": trend.height and charts.calls_by_day(trend),
        "latency": latency.height and charts.latency_histogram(latency),
    }
    if drawn := {key: figure for key, figure in figures.items() if figure}:
        for column, (key, figure) in zip(st.columns([3, 2][: len(drawn)]), drawn.items(), strict=True):
            with column:
                layout.chart(figure, key, days_to=link("calls", tool=tool_id) if key == "trend" else None)
    layout.section("Newest calls" if trend.height else "Its calls", anchor("See them all", link("calls", tool=tool_id)))
    newest = view.ask(view.store.calls, tool=tool_id, limit=NEWEST_CALLS)
    tables.grid(newest, [column for column in CALL_COLUMNS if column != "tool_id"])


def _arguments(view: View, tool_id: str, outcomes: pl.DataFrame) -> None:
    actions = outcomes.filter(~pl.col("is_total")).drop("is_total").with_columns(tool_id=pl.lit(tool_id))
    if actions["action"].count():
        layout.section("Actions")
        counts = [calls_of_tool(f"{key}_calls", outcome=key) for key in ("ok", "empty", "error")]
        tables.table("actions", actions, ["action", calls_of_tool("calls"), *counts, "median_ms", "p95_ms"], rows=15)
    common = view.ask(view.store.common_arguments, tool=tool_id)
    if common.is_empty():
        layout.empty("No arguments", anchor("It takes none, or they were not recorded", link("sources")))
        return

    def values(row: Row) -> Markup:
        def one(value: str, calls: int) -> Markup:
            address = link("calls", tool=tool_id, parameter=row["parameter"], value=value)
            count = anchor(f"×{calls:,}", address if len(value) <= VALUE_IN_A_LINK else None)
            return html('{} <span class="muted">{}</span>', glimpse(value, 90), count)

        return joined((one(**value) for value in row["common_values"]), "<br>")

    layout.section("Common arguments", f"Of its newest {ARGUMENT_SAMPLE:,} calls at most.")
    columns: list[str | Column] = [
        "parameter",
        Column("call_share", "Passed in"),
        "distinct_values",
        Column("common_values", draw=values),
    ]
    tables.table("arguments", common, columns)


def _history(versions: pl.DataFrame) -> None:
    if versions.is_empty():
        layout.empty("No definition", anchor("Record tool definitions, or load a catalog", link("sources")))
        return
    rows = versions.sort("version").tail(NEWEST_VERSIONS).rows(named=True)
    layout.cards(_version(row, before) for row, before in reversed(list(zip(rows, [None, *rows], strict=False))))


def _version(row: Row, before: Row | None) -> Markup:
    offered = (
        row["first_offered_at"] and f"offered {row['first_offered_at']:%Y-%m-%d} to {row['last_offered_at']:%Y-%m-%d}"
    )
    size = f"{row['tokens']:,} tokens" if row["tokens"] is not None else "only its name was recorded"
    title = f"Version {row['version']}{' (latest)' if row['is_latest'] else ''}"
    description = row["description"] or ""
    is_reworded = before and before["description"] and before["description"] != description
    schema = row["input_schema"]
    return card(
        html("<h3>{}</h3>{}", title, small(joined([size, offered], " · "))),
        reworded(before["description"], description) if before and is_reworded else prose(description),
        schema and parameters(msgspec.json.decode(schema)),
        schema and folded("Schema as JSON", preformatted(msgspec.json.format(schema))),
    )


def _problems(view: View, tool_id: str) -> None:
    rates, problems = view.ask(view.store.rates, tool=tool_id), view.ask_local(view.store.problems, tool=tool_id)
    rate_stats(rates, problems, tool=tool_id)
    confusions = view.ask(view.store.confusions).filter(
        (pl.col("tool_id") == tool_id) | (pl.col("intended_tool_id") == tool_id)
    )
    if problems.height:
        tables.table("problems", problems, PROBLEM_COLUMNS, rows=10)
    if confusions.height:
        layout.section("Confused with")
        tables.table("confusions", confusions, CONFUSION_COLUMNS, rows=10)
    if not problems.height and not confusions.height:
        layout.empty(problems_sentence(problems, rates))


def _spend(spend: pl.DataFrame) -> None:
    if not spend["total_tokens"].sum():
        layout.empty("No spend", "It was neither offered nor called in this window, or no content was recorded.")
        return
    layout.chart(charts.spend_ranking(spend).update_layout(height=140), "spend")
    tables.table(
        "spend",
        spend,
        ["offers", "tokens_per_request", *TOKEN_COLUMNS, Column("share", "Share of all tools"), "wasted_tokens"],
    )
