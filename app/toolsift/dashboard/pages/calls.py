"""The calls behind any number, and search."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.api.browse import ARGUMENT_SAMPLE, CHOICES, OUTCOMES
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import chosen, here, select, text_box
from toolsift.dashboard.markup import anchor, glimpse, html, joined, name, outcome_badge, short_id, small, with_code
from toolsift.dashboard.tables import CONVERSATION, Column, Row, conversation_address
from toolsift.dashboard.view import View
from toolsift.wording import in_units, titled
from toolsift_ingest.wording import counted

ROWS = 50
DOWNLOAD_ROWS = 50_000
SEARCHED_WHOLE = 500_000  # Calls. Their texts take about half a second.
SEARCHED_FIRST = 50_000
ORDERS = {"slowest": "Slowest", "largest": "Largest result"}
# The conditions that only links set.
NARROWERS = {
    "action": "action {}",
    "among": "calls of {}",
    "via": "calls through the dispatcher {}",
    "problem": "problem {}",
    "failure": "the kind of error {}",
    "intended": "calls in place of {}",
    "blind": "writes whose result cannot show a no-op",
    "wasted": "wasted calls",
    "over": "results of over {} tokens",
    "chain": "the last call of each walk of {}",
    "success": "conversations whose success is {}",
    "value": f"those of the newest {ARGUMENT_SAMPLE:,} calls that pass {{}}",
}


def _where(row: Row) -> Any:
    """A call's time and its place in its conversation, in one cell."""
    call = f"call {row['call_index']}"
    time = row["started_at"] and in_units("started_at", row["started_at"])
    return html("{}{}", time or call, small(short_id(row["conversation_id"])))


CALL_COLUMNS: list[str | Column] = [
    Column("started_at", "Call", conversation_address, _where, is_kept=True),
    "tool_id",
    "action",
    "arguments",
    "result",
    Column("outcome", draw=outcome_badge),
    "patterns",
    "duration_ms",
    Column("result_tokens", "Result tokens"),
]
CONVERSATION_COLUMNS: list[str | Column] = [
    CONVERSATION,
    "started_at",
    Column("first_message", "Opens with", draw=lambda row: glimpse(row["first_message"], 160), is_long=True),
    "agent",
    "model",
    Column("calls", to=conversation_address),
    "requests",
    Column("is_success", "Succeeded"),
    "patterns",
]


class _Search:
    """Searches a large window's newest calls, and the rest only if nothing matches there or the visitor asks."""

    def __init__(self, view: View, match: dict[str, Any], count: Callable[[View], int]) -> None:
        self.view, self._match, self._is_partial = view, match, False
        others = match | {"text": None}
        if match["text"] and chosen("searched") != "all":
            self._calls = view.ask(view.store.count_calls, **others)
            if self._calls > SEARCHED_WHOLE and (since := view.ask(view.store.newest_from, SEARCHED_FIRST, **others)):
                recent = replace(view, filters=view.filters | {"since": since})
                if count(recent):
                    self.view, self._is_partial = recent, True
        self.total = count(self.view)

    def answer(self, noun: str, remark: str = "") -> None:
        verb = "" if not any(self._match.values()) else " matches" if self.total == 1 else " match"
        extent = f" among the newest {SEARCHED_FIRST:,} calls" if self._is_partial else ""
        notes = joined([self.view.coverage.sentence(), *_narrowings(self._match)], " ")
        layout.answer(f"{counted(self.total, noun)}{verb}{extent}{remark}.", notes)
        if self._is_partial:
            rest = anchor(f"Search all {self._calls:,}", here(searched="all"))
            layout.note(html("Older calls have not been searched. {}, which takes longer.", rest))


def _narrowings(match: dict[str, Any]) -> list[Markup]:
    lists = {"among": ", ".join(match["among"]), "chain": " → ".join(match["chain"])}
    shown = match | lists | {"value": f"{match['parameter']}: {match['value']}"}
    return [
        html("Only {} ({}).", html(words, name(shown[key])), anchor("show all", here(**{key: None})))
        for key, words in NARROWERS.items()
        if match[key]
    ]


def show(view: View) -> None:
    is_calls = layout.tabs({"calls": "Calls", "conversations": "Conversations"}) == "calls"
    match: dict[str, Any] = {key: chosen(key) for key in NARROWERS}
    match |= {key: st.query_params.get_all(key) for key in ("among", "chain")}
    match["parameter"] = match["value"] and chosen("parameter")
    with st.container(horizontal=True):
        patterns, searched = (
            CHOICES["pattern"],
            "Arguments, results or an id" if is_calls else "Messages, calls or an id",
        )
        match |= {
            "text": text_box("Search", "text", placeholder=searched, width=260),
            "tool": select("Tool", "tool", view.choices.get("tool", []), width=260),
            "outcome": select("Outcome", "outcome", OUTCOMES, titles=titled(OUTCOMES), width=130),
            "pattern": select("Finding", "pattern", patterns, titles=titled(patterns), width=160),
        }
        if is_calls:
            select("Order", "order", list(ORDERS), placeholder="Newest", titles=ORDERS, width=150)
    (_calls if is_calls else _conversations)(view, match)


def _calls(view: View, match: dict[str, Any]) -> None:
    search = _Search(view, match, lambda view: view.ask(view.store.count_calls, **match))
    view, total = search.view, search.total
    findings = view.ask(view.store.count_findings, **match) if match["pattern"] == "any" else total
    search.answer("call", f", with {counted(findings, 'finding')}" if findings != total else "")
    if not total:
        elsewhere = anchor("search the conversations' messages", here(tab="conversations"))
        layout.empty("No calls to show", html("Widen the window, clear a filter, or {}.", elsewhere))
        return
    trend = view.ask(view.store.call_trend, **match)
    if trend["day"].n_unique() > 1:
        layout.chart(
            charts.calls_by_day(trend).update_layout(height=200), "calls", days_to=here(since=None, until=None)
        )
    match = match | {"order": chosen("order") if chosen("order") in ORDERS else "newest"}
    _list("calls", view, view.store.calls, match, total, CALL_COLUMNS)
    if total > DOWNLOAD_ROWS:
        layout.put(small(with_code(f"The CSV holds the first {DOWNLOAD_ROWS:,}. `toolsift export` writes them all.")))


def _conversations(view: View, match: dict[str, Any]) -> None:
    def count(view: View) -> int:
        return int(view.ask(view.store.conversations, limit=ROWS, offset=0, **match)["matches"].head(1).sum())

    search = _Search(view, match, count)
    search.answer("conversation")
    if search.total:
        _list("conversations", search.view, view.store.conversations, match, search.total, CONVERSATION_COLUMNS)
    else:
        layout.empty("No conversation matches", "Widen the window, clear a filter, or try fewer words.")


def _list(
    key: str,
    view: View,
    question: Callable[..., pl.DataFrame],
    match: dict[str, Any],
    total: int,
    columns: list[str | Column],
) -> None:
    """A page is named by the row that it follows or precedes, so it stays the same while new rows arrive."""
    offset = 0
    if page := re.fullmatch(r"(after|before):([0-9]{0,9}):(.+)", chosen(f"{key}_page") or "", re.DOTALL):
        place = view.ask(view.store.place, page[3], int(page[2]) if page[2] else None, **match)
        offset = min(place + 1 if page[1] == "after" else max(place - ROWS, 0), total - 1)
    rows = view.ask(question, limit=ROWS, offset=offset, **match)
    tables.grid(rows, columns)
    first, last = (f"{row.get('call_index', '')}:{row['conversation_id']}" for row in rows[[0, -1]].to_dicts())
    tables.footer(
        key,
        offset,
        ROWS,
        total,
        lambda: question(limit=DOWNLOAD_ROWS, **view.filters, **match).drop("matches", strict=False),
        (f"before:{first}", f"after:{last}"),
    )
