"""The calls behind any number, and search."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl
import streamlit as st

from toolsift import charts
from toolsift.api.browse import OUTCOMES
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import chosen, chosen_number, here, select, text_box
from toolsift.dashboard.markup import anchor, glimpse, html, joined, name, short_id, small, with_code
from toolsift.dashboard.tables import CONVERSATION, Column, Row, conversation_address
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import in_units, titled
from toolsift_ingest.wording import counted
from toolsift_queries.patterns.settings import PATTERNS

ROWS = 50
DOWNLOAD_ROWS = 50_000
SEARCHED_WHOLE = 500_000  # Calls. Their texts take about half a second.
SEARCHED_FIRST = 50_000
FINDINGS = ("any", *PATTERNS)
NARROWERS = {"action": "action", "problem": "problem", "intended": "in place of"}  # Set by links alone.
ORDERS = {"slowest": "Slowest", "largest": "Largest result"}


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
    "outcome",
    "patterns",
    "duration_ms",
    Column("result_tokens", "Result tokens"),
]


class _Search:
    """Searches a large window's newest calls, and the rest only if nothing matches there or the visitor asks."""

    def __init__(self, view: View, match: dict[str, Any], has_match: Callable[[View], bool]) -> None:
        self.view, self._is_partial = view, False
        others = match | {"text": None}
        if not match["text"] or chosen("searched") == "all":
            return
        self._calls = view.ask(view.store.count_calls, **others)
        if self._calls > SEARCHED_WHOLE and (since := view.ask(view.store.newest_from, SEARCHED_FIRST, **others)):
            recent = replace(view, filters=view.filters | {"since": since})
            if has_match(recent):
                self.view, self._is_partial = recent, True

    def answer(self, words: str, *remarks: Any) -> None:
        extent = f" among the newest {SEARCHED_FIRST:,} calls" if self._is_partial else ""
        layout.answer(f"{words}{extent}.", joined([self.view.coverage.sentence(), *remarks], " "))
        if self._is_partial:
            rest = anchor(f"Search all {self._calls:,}", here(searched="all", calls_page=None, conversations_page=None))
            layout.note(html("Older calls have not been searched. {}, which takes longer.", rest))


def show(view: View) -> None:
    if layout.tabs({"calls": "Calls", "conversations": "Conversations"}) == "calls":
        _calls(view)
    else:
        _conversations(view)


def _calls(view: View) -> None:
    with st.container(horizontal=True):
        match = {
            "text": text_box("Search", "text", placeholder="Arguments, results or an id", width=260),
            "tool": select("Tool", "tool", view.choices.get("tool", []), width=260),
            "outcome": select("Outcome", "outcome", OUTCOMES, titles=titled(OUTCOMES), width=130),
            "pattern": select("Finding", "pattern", FINDINGS, titles=titled(FINDINGS), width=160),
            "action": chosen("action"),
            "problem": chosen("problem"),
            "intended": chosen("intended"),
        }
        select("Order", "order", list(ORDERS), placeholder="Newest", titles=ORDERS, width=150)
    search = _Search(view, match, lambda view: view.ask(view.store.count_calls, **match) > 0)
    view = search.view
    total = view.ask(view.store.count_calls, **match)
    narrowed = (
        html("Only {} {} ({}).", words, name(value), anchor("show all", here(**{key: None, "calls_page": None})))
        for key, words in NARROWERS.items()
        if (value := match[key])
    )
    verb = "" if not any(match.values()) else " matches" if total == 1 else " match"
    search.answer(f"{counted(total, 'call')}{verb}", *narrowed)
    if not total:
        elsewhere = anchor("search the conversations' messages", here(tab="conversations"))
        layout.empty("No calls to show", html("Widen the window, clear a filter, or {}.", elsewhere))
        return
    trend = view.ask(view.store.call_trend, **match)
    if trend["day"].n_unique() > 1:
        layout.chart(
            charts.calls_by_day(trend).update_layout(height=200),
            "calls",
            days_to=here(calls_page=None, since=None, until=None),
        )
    order = chosen("order") if chosen("order") in ORDERS else "newest"
    offset = tables.page_offset("calls", ROWS, total)
    tables.grid(view.ask(view.store.calls, order=order, limit=ROWS, offset=offset, **match), CALL_COLUMNS)
    everything: dict[str, Any] = {**view.filters, **match, "order": order, "limit": DOWNLOAD_ROWS}
    tables.footer("calls", offset, ROWS, total, lambda: view.store.calls(**everything))
    if total > DOWNLOAD_ROWS:
        layout.put(small(with_code(f"The CSV holds the first {DOWNLOAD_ROWS:,}. `toolsift export` writes them all.")))


def _conversations(view: View) -> None:
    text = text_box(
        "Search", "text", placeholder="Words of a message or call, or a conversation or trace id", width=535
    )
    offset = (max(chosen_number("conversations_page") or 1, 1) - 1) * ROWS
    search = _Search(view, {"text": text}, lambda view: not _page(view, text, 0).is_empty())
    view = search.view
    found = _page(view, text, offset)
    if found.is_empty():
        layout.empty("No conversation matches", "Widen the window, clear a filter, or try fewer words.")
        return
    total = found["matches"][0]
    verb = "" if not text else " matches" if total == 1 else " match"
    search.answer(f"{counted(total, 'conversation')}{verb}")
    opening = Column("first_message", "Opens with", draw=lambda row: glimpse(row["first_message"], 160), is_long=True)
    calls = Column("calls", to=conversation_address)
    tables.grid(found, [CONVERSATION, "started_at", opening, "agent", "model", calls, "requests", "patterns"])
    tables.footer(
        "conversations",
        offset,
        ROWS,
        total,
        lambda: view.store.conversations(text, limit=DOWNLOAD_ROWS, **view.filters).drop("matches"),
    )


def _page(view: View, text: str | None, offset: int) -> pl.DataFrame:
    return view.ask(view.store.conversations, text, limit=ROWS, offset=offset)
