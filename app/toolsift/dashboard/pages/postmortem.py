"""The postmortem: from an id or a time range to the first bad call, its reach and its likely cause."""

import streamlit as st

from toolsift.dashboard import layout, report
from toolsift.dashboard.address import chosen, here, text_box
from toolsift.dashboard.markup import anchor, html, joined, small
from toolsift.dashboard.view import View

USUAL_RANGE = "7d"


def show(view: View) -> None:
    is_dated = view.ask_unfiltered(view.store.coverage).first_at is not None
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        incident_id = text_box("Conversation or trace id", "id", width=270, clears="problem")
        since = until = None
        if is_dated:
            usual = f"{USUAL_RANGE}, or a date or time"
            since = text_box("Or from", "since", placeholder=usual, width=165, clears="problem")
            until = text_box("To", "until", placeholder="The newest data", width=165, clears="problem")
    ways_back = [
        incident_id
        and html("Filters do not apply to an id. {}", anchor("Use a time range", here(id=None, problem=None))),
        chosen("problem") and anchor("Let toolsift choose the problem", here(problem=None)),
    ]
    if any(ways_back):
        layout.put(small(joined(ways_back, " · ")))
    window = {"since": since or (USUAL_RANGE if is_dated else None), "until": until}
    postmortem = view.ask(view.store.postmortem, incident_id, problem=chosen("problem"), **window)
    with toolbar:
        report.exports(postmortem, "postmortem")
    report.show(postmortem)
