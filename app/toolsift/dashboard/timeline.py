"""A conversation, step by step. The conversation page and the postmortem both show it."""

import polars as pl
from markupsafe import Markup

from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link, zone
from toolsift.dashboard.highlight import highlighted
from toolsift.dashboard.markup import (
    anchor,
    badge,
    callout,
    card,
    folded,
    html,
    joined,
    name,
    outcome_badge,
    payload,
    preformatted,
    prose,
    small,
)
from toolsift.dashboard.tables import Row
from toolsift.wording import dollars, in_units

PAGE_STEPS = 120
SPEAKERS = {"user": "User", "assistant": "Agent", "system": "System", "request": "Request"}


def timeline(steps: pl.DataFrame, focus: int | None, *, scroll: bool = False) -> None:
    """Opens at the page that holds call `focus`, and outlines that call."""
    place = steps["call_index"].index_of(focus) if focus is not None else None
    offset = tables.page_offset("timeline", PAGE_STEPS, steps.height, (place or 0) // PAGE_STEPS + 1)
    if offset:
        tables.footer("timeline", offset, PAGE_STEPS, steps.height)
    marks = "focus scroll-here" if scroll else "focus"
    pieces, day = [], None
    for step in steps.slice(offset, PAGE_STEPS).iter_rows(named=True):
        if step["started_at"] and step["started_at"].date() != day:
            day = step["started_at"].date()
            pieces.append(html('<div class="ts-day">{} ({})</div>', day, zone()))
        pieces.append(_step(step, marks if focus is not None and step["call_index"] == focus else ""))
    layout.put(highlighted(joined(pieces)))
    tables.footer("timeline", offset, PAGE_STEPS, steps.height, lambda: steps)


def _step(step: Row, marks: str) -> Markup:
    kind = step["kind"]
    speaker = f"Call {step['call_index']}" if kind == "call" else SPEAKERS[kind]
    clock = html("<br>{:%H:%M:%S}", step["started_at"]) if step["started_at"] and kind != "request" else ""
    body = {"call": _call, "request": _request}.get(kind, _message)(step)
    thread = "subagent" if step["thread_index"] else ""
    return html('<div class="ts-step {} {} {}"><small>{}{}</small>{}</div>', kind, thread, marks, speaker, clock, body)


def _message(step: Row) -> Markup:
    if step["text"] is None:
        return card(small("Text not recorded"))
    if step["kind"] == "system":
        return card(folded(f"System prompt, {len(step['text']):,} characters", preformatted(step["text"])))
    return card(prose(step["text"]))


def _request(step: Row) -> Markup:
    reported, estimated = step["input_tokens"], step["estimated_input_tokens"]
    facts = [
        step["model"] or "Model not recorded",
        f"{reported:,} tokens in" if reported is not None else estimated and f"about {estimated:,} tokens in",
        step["output_tokens"] and f"{step['output_tokens']:,} out",
        step["cost_usd"] and dollars(step["cost_usd"]),
        step["duration_ms"] and in_units("duration_ms", step["duration_ms"]),
    ]
    return html("<div>{}</div>", small(joined(facts, " · ")))


def _call(step: Row) -> Markup:
    heading = [
        html("<b>{}</b>", anchor(name(step["tool"]), link("tool", tool=step["tool_id"]))),
        step["action"] and name(step["action"]),
        outcome_badge(step),
        step["duration_ms"] and html('<span class="muted">{}</span>', in_units("duration_ms", step["duration_ms"])),
    ]
    sides = html(
        '<div class="ts-sides"><div><small>Arguments</small>{}</div><div><small>Result</small>{}</div></div>',
        payload(step["arguments"]),
        payload(step["result"]),
    )
    return card(joined(heading, " &ensp;"), sides, *map(_finding, step["findings"]))


def _finding(finding: Row) -> Markup:
    doubt = " (suspected)" if finding["confidence"] == "suspected" else ""
    problem = anchor(badge(finding["pattern"]), link("findings", problem=finding["problem_id"]))
    text = html("{} {}{}{}", problem, finding["evidence"], doubt, small(f"Fix: {finding['fix']}"))
    return callout(text, finding["pattern"])
