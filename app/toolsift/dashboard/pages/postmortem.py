"""The postmortem: from an id or a time range to the first bad call, its reach and its likely cause."""

from typing import Any

import streamlit as st

from toolsift import charts
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import here, link, text_box
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import (
    anchor,
    badge,
    card,
    fields,
    html,
    payload,
    prose,
    short_id,
    small,
    tool_link,
)
from toolsift.dashboard.pages.review import CHANGE
from toolsift.dashboard.tables import Column
from toolsift.dashboard.timeline import timeline
from toolsift.dashboard.view import View
from toolsift.reports.postmortem import BadCall, Postmortem, Spread
from toolsift.wording import compact, dollars, in_units, percent

USUAL_RANGE = "7d"


def show(view: View) -> None:
    is_dated = view.ask_unfiltered(view.store.coverage).first_at is not None
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        incident_id = text_box("Conversation or trace id", "id", width=270)
        since = until = None
        if is_dated:
            since = text_box("Or from", "since", placeholder=f"{USUAL_RANGE}, or a date or time", width=165)
            until = text_box("To", "until", placeholder="The newest data", width=165)
    window = {"since": since or (USUAL_RANGE if is_dated else None), "until": until}
    report = view.ask(view.store.postmortem, incident_id, **window)
    with toolbar:
        layout.exports(report, "postmortem")
    if report.bad_call:
        layout.section(html("{} &ensp;{}", report.bad_call.title, badge(report.bad_call.pattern)))
    cleared = anchor("Use a time range instead", here(id=None))
    layout.answer(
        report.headline,
        report.window.sentence() if report.window else html("Times are {}. {}", report.timezone, cleared),
    )
    if not report.bad_call or not report.spread:
        if report.timeline.height:
            timeline(report.timeline, None)
        else:
            layout.empty("Nothing to explain", "Give an id or a wider range, or clear a filter.")
        return
    _reach(report.spread, report.bad_call, _its_calls(view, report.bad_call))
    titles = {"call": "First bad call", "timeline": "Timeline"}
    if report.cause:
        titles = {"cause": "Cause", **titles}
    elif report.spread.first_at:
        titles["cause"] = "What changed before"
    if report.problems.height > 1:
        titles["others"] = f"Other problems ({report.problems.height - 1:,})"
    match layout.tabs(titles):
        case "cause":
            _cause(report, report.spread)
        case "call":
            _bad_call(report, report.bad_call)
        case "timeline":
            timeline(report.timeline, report.bad_call.call_index)
        case _:
            problem = Column("title", "Problem", lambda row: link("postmortem", id=row["conversation_id"]))
            expected = Column("expected_conversations", "Expected from the weeks before")
            columns: list[Any] = [problem, "pattern", "conversations", expected, Column("is_raised", "Rose")]
            tables.table("problems", report.problems.slice(1), columns)


def _its_calls(view: View, call: BadCall) -> str:
    """Several rules can catch one mistake, each with a problem id of its own."""
    if call.problem_id is None:
        return link("calls", tool=call.tool_id, outcome="error", since=None, until=None)
    problems = view.ask_unfiltered(view.store.problems, pattern=call.pattern, tool=call.tool_id)
    alike = ["tool_id", "action", "intended_tool_id", *(["parameter"] if call.pattern == "bad_argument" else [])]
    same = problems.join(problems.filter(problem_id=call.problem_id), on=alike, how="semi", nulls_equal=True)
    return link("calls", problem=",".join(sorted(same["problem_id"])), since=None, until=None)


def _reach(spread: Spread, call: BadCall, calls: str) -> None:
    unrecovered = spread.unrecovered_conversation_id and link("conversation", id=spread.unrecovered_conversation_id)
    figures = [
        Stat("Conversations hurt", f"{spread.conversations:,}", f"of {spread.all_conversations:,} in the store", calls),
    ]
    if call.is_recovered is not None:
        latest = "open the latest" if unrecovered else ""
        figures.append(Stat("Not recovered", f"{spread.unrecovered_conversations:,}", latest, unrecovered))
    if jump := spread.jump:
        rise = f"{percent(jump.before.rate)} → {percent(jump.after.rate)}"
        figures.append(Stat("Its rate rose", rise, f"at {in_units('at', jump.at)}", calls))
    if spread.wasted_tokens:
        cost = dollars(spread.wasted_usd) if spread.wasted_usd else ""
        figures.append(Stat("Tokens wasted", compact(spread.wasted_tokens), cost, calls))
    layout.stats(*figures)


def _cause(report: Postmortem, spread: Spread) -> None:
    layout.note(report.cause_sentence)
    if spread.by_day.height > 1:
        layout.chart(charts.problem_course(spread.by_day, report.changes), "course")
    if report.changes.height:
        counts = map(_hurt, ("before", "after"))
        columns: list[Any] = [Column("verdict", "Cause?"), CHANGE, "changed_at", *counts, Column("reason", "Why")]
        tables.table("changes", report.changes, columns)
        layout.put(
            small("Changes are ranked by timing and the tools they touch. Prompts and back ends are not watched.")
        )


def _hurt(when: str) -> Column:
    return Column(f"hurt_{when}", draw=lambda row: f"{row[f'hurt_{when}']:,} of {row[f'conversations_{when}']:,}")


def _bad_call(report: Postmortem, call: BadCall) -> None:
    address = link("conversation", id=report.conversation_id, call=call.call_index)
    place = anchor(html("call {} of {}", call.call_index, short_id(report.conversation_id or "")), address)
    when = call.started_at and in_units("started_at", call.started_at)
    doubt = " This is suspected, not confirmed." if call.evidence and call.confidence != "confirmed" else ""
    facts = {
        "User asked": call.asked and prose(call.asked),
        "Agent called": html("{} in {}{}", tool_link(call.tool_id), place, f", at {when}" if when else ""),
        "Arguments": payload(call.arguments),
        "Result": payload(call.result),
        "Finding": html(
            "{} {}{}", badge(call.pattern), call.evidence or "It failed, and no rule blames the agent.", doubt
        ),
        "Recovered": None if call.is_recovered is None else in_units("is_recovered", call.is_recovered),
        "Agent then said": prose(call.told) if call.told else "No later message is recorded.",
        "Fix": call.fix,
    }
    layout.put(html('<div class="ts-roomy">{}</div>', card(fields(facts))))
