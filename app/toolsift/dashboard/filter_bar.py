"""The window and filters, beside each page's title."""

from datetime import date
from functools import cache, partial
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from toolsift.dashboard.address import bound, choose, chosen, select
from toolsift.dashboard.view import View
from toolsift.plain_text import for_terminal
from toolsift.wording import title_of
from toolsift_queries.window import LABELS

WINDOWS = {"1d": "Last day", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days"}
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2100, 1, 1)


def draw(view: View, *, has_window: bool) -> None:
    if has_window:
        _window()
    # People who load coding agents' logs think in projects first. A filter in force is never out of sight.
    shown = dict.fromkeys(["project" if "project" in view.choices else "agent", "model", *filter(chosen, LABELS)])
    rarer = [name for name in LABELS if name not in shown]
    for name in shown:
        select(title_of(name), name, view.choices.get(name, []), width=165)
    with st.popover("More", icon=":material/tune:", key="more-filters"):
        if has_window:
            for name, title in (("since", "From"), ("until", "To, inclusive")):
                st.date_input(
                    title,
                    None,
                    FIRST_DAY,
                    LAST_DAY,
                    format="YYYY-MM-DD",
                    **bound(name, _as_date(chosen(name)), partial(_set, name)),
                )
        for name in rarer:
            select(title_of(name), name, view.choices.get(name, []), width=260)
        select("Time zone", "timezone", _zones(), placeholder=view.store.settings.timezone, width=260)


def _window() -> None:
    since, until = chosen("since"), chosen("until")
    titles = dict(WINDOWS)
    current = since
    if until or (since and since not in WINDOWS):
        current = since if since == until else f"{since or 'Start'} to {until or 'now'}"
        titles[str(current)] = for_terminal(str(current))
    st.selectbox(
        "Window",
        titles,
        None,
        titles.__getitem__,
        placeholder="All time",
        width=165 if current is None or current in WINDOWS else 250,
        **bound("window", current, lambda window: choose(since=window, until=None)),
    )


def _set(name: str, day: Any) -> None:
    choose(**{name: day and day.isoformat()})


def _as_date(text: str | None) -> date | None:
    try:
        day = date.fromisoformat(text or "")
    except ValueError:
        return None
    return day if FIRST_DAY <= day <= LAST_DAY else None


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
