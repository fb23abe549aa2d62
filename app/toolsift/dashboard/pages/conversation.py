"""One conversation, from the user's first words to the agent's last."""

import polars as pl

from toolsift.dashboard import layout
from toolsift.dashboard.address import chosen, chosen_number, here, link
from toolsift.dashboard.markup import anchor, badge, html, joined, name
from toolsift.dashboard.timeline import timeline
from toolsift.dashboard.view import View
from toolsift_ingest.wording import counted

FINDINGS_LISTED = 12


def show(view: View) -> None:
    conversation_id = chosen("id") or ""
    steps = view.ask_unfiltered(view.store.timeline, conversation_id, timezone=chosen("timezone"))
    if steps.is_empty():
        title = "No conversation has this id" if conversation_id else "No conversation chosen"
        layout.empty(
            title, anchor("Search the conversations", link("calls", tab="conversations", text=conversation_id))
        )
        return
    calls = steps.filter(pl.col("kind") == "call")
    faulty = calls.filter(pl.col("findings").list.len() > 0)
    facts = [
        name(conversation_id),
        *steps["agent"].drop_nulls().unique(maintain_order=True),
        *steps["model"].drop_nulls().unique(maintain_order=True),
        anchor("Open a postmortem", link("postmortem", id=conversation_id)),
    ]
    requests = counted(int((steps["kind"] == "request").sum()), "model request")
    findings = counted(int(calls["findings"].list.len().sum()), "finding")
    layout.answer(f"{counted(calls.height, 'call')} and {requests}, with {findings}.", joined(facts, " · "))
    if faulty.height:
        jumps = (
            anchor(html("{}call {}", badge(found[0]["pattern"]), index), here(call=index))
            for index, found in faulty["call_index", "findings"].head(FINDINGS_LISTED).rows()
        )
        layout.put(joined(jumps, " &emsp;"))
    timeline(steps, chosen_number("call"), scroll=True)
