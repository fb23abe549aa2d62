"""The weekly review: what to do first, and what changed since the week before."""

from typing import Any

import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link, select
from toolsift.dashboard.markup import anchor, badge, card, fields, html, joined, small
from toolsift.dashboard.pages.decide import follow_up
from toolsift.dashboard.tables import Column, Row, conversation_address
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import signed
from toolsift.reports.review import METHOD, Review

# The page where each kind of plan step is acted on.
NEXT_PAGES = {
    "delete": ("Decide", "decide"),
    "merge": ("See the drafts", "collapse"),
    "chain": ("See the drafts", "collapse"),
}
CHANGE = Column("summary", "Change", draw=lambda row: html("{}{}", row["summary"], small(row["detail"])), is_long=True)


def show(view: View) -> None:
    no_window: dict[str, Any] = {"since": None, "until": None}
    calendar = view.ask(view.store.weeks, **no_window)
    usual = "The last complete week" if calendar["is_complete"].any() else "The latest week"
    weeks = {
        str(week["first_day"]): f"{week['first_day']} to {week['last_day']}{'' if week['is_complete'] else ', in part'}"
        for week in calendar.iter_rows(named=True)
    }
    toolbar, week = st.container(horizontal=True, vertical_alignment="bottom"), None
    if weeks:
        with toolbar:
            week = select("Week", "week", list(weeks), placeholder=usual, titles=weeks, width=280)
    review = view.ask(view.store.review, week, **no_window)
    with toolbar:
        layout.exports(review, f"review-{review.first_day}" if review.first_day else "review")
    layout.answer(review.headline, " ".join(review.notes))
    titles = {"problems": "Problems", "changes": "What changed", "spend": "Spend", "decisions": "Earlier decisions"}
    match layout.tabs({"first": "Do first", **titles}):
        case "first" if review.actions.height:
            layout.cards(_action(review, *each) for each in enumerate(review.actions.iter_rows(named=True), 1))
        case "first":
            layout.empty("Nothing to do first", "There is no problem to fix, and no step in the plan.")
        case "problems":
            _problems(review)
        case "changes" if review.changes.height:
            tables.table("changes", review.changes, ["changed_at", CHANGE, "tool_ids", "agents"])
        case "changes":
            reason = "The menus, definitions, models and service versions stayed as they were."
            layout.empty("No change was seen", reason if review.first_day else "Without times, no change can be dated.")
        case "spend":
            _spend(review)
        case _:
            follow_up(review.decisions, review.removed_calls)


def _in_week(review: Review, page: str, **parameters: Any) -> str:
    return link(page, since=review.first_day, until=review.last_day, **parameters)


def _action(review: Review, number: int, action: Row) -> Markup:
    if action["conversation_id"]:
        ids = next(ids for ids in review.problems["problem_ids"].to_list() if action["problem_id"] in ids)
        links = [
            anchor("An example", link("postmortem", id=action["conversation_id"])),
            anchor("Its calls", _in_week(review, "calls", problem=",".join(ids))),
        ]
    else:
        title, page = NEXT_PAGES.get(action["kind"], ("Open the plan", "plan"))
        links = [anchor(title, link(page, since=None, until=None))]
    heading = html("<h3>{}. {} &ensp;{}</h3>", number, action["title"], badge(action["kind"]))
    facts = {label: action[label.lower()] for label in ("Evidence", "Example", "Fix", "Saving")}
    return card(heading, fields(facts), small(joined(links, " · ")))


def _problems(review: Review) -> None:
    if review.problems.is_empty():
        layout.empty("No problems", "None was found in the calls that could be checked.")
        return
    if review.rates_by_day["findings"].sum():
        layout.chart(charts.findings_by_day(review.rates_by_day), "review", days_to=link("calls", pattern="any"))

    def calls(row: Row) -> str | None:
        return _in_week(review, "calls", problem=",".join(row["problem_ids"])) if row["conversations"] else None

    def title(row: Row) -> Markup:
        change = row["related_change"] and f"At the same time: {row['related_change']}."
        return html("{}{}", anchor(row["title"], row["conversation_id"] and conversation_address(row)), small(change))

    is_compared = review.coverage_before is not None
    columns: list[str | Column] = [
        Column("title", "Problem", draw=title, is_long=True),
        "pattern",
        *(["trend"] if is_compared else []),
        Column("conversations_before", f"Hurt before, of {review.conversations_before or 0:,}"),
        Column("conversations", f"Hurt, of {review.conversations:,}", calls),
        Column("unrecovered_conversations", "Not recovered"),
        "wasted_tokens",
    ]
    tables.table("problems", review.problems, columns)
    layout.put(small(f"Counts are of conversations. {METHOD if is_compared else ''}"))


def _spend(review: Review) -> None:
    layout.note(joined([review.spend_sentence, *review.spend.caveats()], "<br>"))
    if review.spend_by_day["day"].count():
        layout.chart(charts.spend_by_day(review.spend_by_day), "spend")
    tokens = Column("change_tokens", "Change in tokens", draw=lambda row: signed("tokens", row["change_tokens"]))
    if review.spend_movers.height:
        cost = Column("change_usd", "Change in dollars", draw=lambda row: signed("usd", row["change_usd"]))
        tables.table("movers", review.spend_movers, [Column("cause", "What moved it"), "before", "now", tokens, cost])
    if (moved := review.tool_movers.filter(pl.col("change_tokens") != 0)).height:
        layout.section("Tools that moved most", "At equal traffic.")
        calls = Column("calls", to=lambda row: _in_week(review, "calls", tool=row["tool_id"]))
        tables.table("tool_movers", moved, ["tool_id", "calls_before", calls, tokens], rows=5)
