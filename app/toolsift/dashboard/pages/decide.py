"""The deletion decision: the queue, the form that records a choice, and what came of earlier ones."""

from datetime import date
from typing import get_args

import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift.charts.style import title_of
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import bound, choose, chosen, link
from toolsift.dashboard.markup import anchor, badge, callout, card, html, joined, name, small, tool_link, tool_links
from toolsift.dashboard.tables import Column, Row
from toolsift.dashboard.view import View
from toolsift.decisions import Choice
from toolsift.plain_text import for_terminal
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import counted

CHOICES = get_args(Choice)
TOOLS_IN_A_LINK = 50


def _form_address(tool_ids: list[str], choice: str, into: str | None = None) -> str:
    return link("decide", tab="record", tool=tool_ids, choice=choice, into=into)


def _proposal(row: Row) -> Markup:
    return html("{}{}", badge(row["proposal"]), badge("due") if row["is_due"] else "")


QUEUE_COLUMNS: list[str | Column] = [
    Column("proposal", draw=_proposal),
    "tool_ids",
    Column("evidence", is_long=True),
    Column("tokens_saved", "Tokens saved a request"),
    Column("is_due", "", lambda row: _form_address(row["tool_ids"], row["proposal"], row["into"]), lambda _: "Decide"),
]


def show(view: View) -> None:
    queue = view.ask(view.store.decision_queue)
    counts = queue["proposal"].to_list()
    proposals = ", ".join(f"{counts.count(choice):,} to {choice}" for choice in CHOICES if choice in counts)
    waiting = f"{counted(queue.height, 'proposal')} to decide on: {proposals}."
    layout.answer(waiting if queue.height else "Nothing waits for a decision.", view.coverage.sentence())
    match layout.tabs({"queue": "Queue", "record": "Record a decision", "follow-up": "Follow-up"}):
        case "queue":
            _queue(queue)
        case "record":
            _form(view, queue)
        case _:
            decisions = view.ask_unfiltered(view.store.decisions, timezone=chosen("timezone"))
            follow_up(decisions, view.ask(view.store.removed_calls))


def _queue(queue: pl.DataFrame) -> None:
    doomed = [tool_id for tool_ids in queue.filter(proposal="delete", is_due=False)["tool_ids"] for tool_id in tool_ids]
    if not doomed:
        layout.note(
            html("No tool is ready to delete. {}.", anchor("See the verdict on each unused tool", link("unused")))
        )
    elif len(doomed) > 1:
        together = doomed[:TOOLS_IN_A_LINK]
        layout.put(anchor(f"Decide on {len(together)} deletions at once →", _form_address(together, "delete")))
    if queue.height:
        tables.table("queue", queue, QUEUE_COLUMNS)


def _form(view: View, queue: pl.DataFrame) -> None:
    known = view.choices.get("tool", [])
    tool_ids = [tool_id for tool_id in dict.fromkeys(st.query_params.get_all("tool")) if tool_id in known]
    choice = chosen("choice") if chosen("choice") in CHOICES else None
    form_side, evidence_side = st.columns([3, 2], gap="medium")
    with evidence_side:
        layout.cards(_evidence(view, queue, tool_ids, choice))
    with form_side:
        st.multiselect(
            "Tools", known, format_func=for_terminal, placeholder="Choose tools", wrap=True, **bound("tool", tool_ids)
        )
        st.segmented_control("Decision", CHOICES, format_func=title_of, **bound("choice", choice))
        with st.form("decision", border=False):
            into = st.text_input("Merge into", chosen("into") or "") if choice == "merge" else ""
            reason = st.text_area("Reason", placeholder="For whoever reads this in six months")
            with st.container(horizontal=True):
                usual = "Left empty: in 90 days for a keep, and in 30 for the others."
                again = st.date_input("Look again on", None, date.today(), format="YYYY-MM-DD", help=usual)
                by = st.text_input("Decided by", placeholder="Optional")
            is_sent = st.form_submit_button("Record decision", type="primary")
        layout.put(small(f"This appends to {view.store.decisions_path}. toolsift never changes your agent."))
        if not is_sent:
            return
        try:
            if choice is None:
                raise ToolsiftError("Choose delete, keep, merge or defer.")
            [first, *_] = view.store.decide(
                tool_ids,
                choice,
                reason,
                review_on=again,
                into=into.strip() or None,
                by=by.strip() or None,
                **view.filters,
            )
        except ToolsiftError as error:
            layout.note(str(error), "error")
            return
    layout.note_later((f"Recorded: {choice} {', '.join(tool_ids)}. Look again on {first.review_on}.", "success"))
    choose(tab=None, tool=None, choice=None, into=None)
    st.rerun()


def _evidence(view: View, queue: pl.DataFrame, tool_ids: list[str], choice: str | None) -> list[Markup]:
    pieces = [
        card(joined([_proposal(row), tool_links(row["tool_ids"])], " "), small(row["evidence"]))
        for row in queue.iter_rows(named=True)
        if set(row["tool_ids"]) & set(tool_ids)
    ]
    if choice == "delete":  # Whatever the filters, since a deletion reaches every agent.
        used = view.ask_unfiltered(view.store.tools).filter(pl.col("tool_id").is_in(tool_ids))
        for tool_id, conversations in used["tool_id", "conversations"].rows():
            warning = html("{} has been called, in {}.", tool_link(tool_id), counted(conversations, "conversation"))
            pieces.insert(0, callout(warning, "warning"))
    return pieces


def follow_up(decisions: pl.DataFrame, removed_calls: pl.DataFrame) -> None:
    for row in removed_calls.iter_rows(named=True):
        calls = anchor("See the calls", link("calls", tool=row["tool_id"], since=row["since"].date()))
        layout.note(html("{} {}", row["warning"], calls), "warning")
    if decisions.is_empty():
        layout.empty("No decision is recorded", anchor("Open the queue", link("decide")))
        return

    def decision(row: Row) -> Markup:
        into = row["into"] and html(" into {}", name(row["into"]))
        author = f" by {row['by']}" if row["by"] else ""
        return html(
            "{}{} {}{}", badge(row["choice"]), into or "", row["reason"], small(f"On {row['decided_on']}{author}")
        )

    def outcome(row: Row) -> Markup:
        due = badge("due") if row["is_due"] else ""
        return html("{}{}{}", badge(row["status"]), due, small(joined([row["note"], row["warning"]], " ")))

    columns: list[str | Column] = [
        "tool_id",
        Column("choice", "Decision", draw=decision, is_long=True),
        Column("status", draw=outcome, is_long=True),
        Column("predicted_tokens", "Predicted"),
        Column("realised_tokens", "Realised"),
        Column("saved_usd", "Saved so far"),
        Column("review_on", "Look again"),
    ]
    tables.table("decisions", decisions, columns)
    layout.put(small("Predicted and realised savings are definition tokens a request."))
