"""The plan that shrinks the menu, recomputed as its steps are ticked."""

import io
import zipfile
from functools import partial
from typing import Unpack

import msgspec
import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import link
from toolsift.dashboard.definitions import definition_card
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import anchor, badge, folded, html, preformatted, small, tool_links
from toolsift.dashboard.pages.collapse import draft_style, style_choice
from toolsift.dashboard.tables import Column, Row
from toolsift.dashboard.ticks import Ticks, visitors_ticks
from toolsift.dashboard.view import View
from toolsift.wording import compact, dollars, percent, title_of
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.settings import REPLAYED_CALLS, Style
from toolsift_queries.planner.clients import Client
from toolsift_queries.planner.plan import Plan
from toolsift_queries.planner.replay import Replay
from toolsift_queries.window import Filters

PAGE_STEPS = 30
CLIENTS: dict[Client, str] = {"claude-code": "Claude Code", "codex": "Codex"}


def show(view: View) -> None:
    plan = view.ask(view.store.planned, style=draft_style())
    ticks = visitors_ticks(str(view.store.path))
    if skip := ticks.unticked(plan.steps["step_id"].to_list()):
        plan = view.ask(view.store.planned, skip=skip, style=draft_style())
    steps = plan.steps
    if steps.is_empty():
        layout.answer(plan.sentence(), view.coverage.sentence())
        layout.empty("No steps", anchor("See what the sources recorded", link("sources")))
        return
    before, after = plan.tokens_before, plan.tokens_after
    ticked = f"With {steps['is_chosen'].sum():,} of {counted(steps.height, 'step')}"
    if before:
        change = f"{percent(abs(1 - after / before))} {'more' if after > before else 'less'}"
        sentence = f"{ticked}, definitions go from {before:,} to {after:,} tokens a request, {change}."
    else:
        sentence = f"{ticked}. {plan.sentence()}"
    layout.answer(sentence, view.coverage.sentence())
    _savings(steps)
    layout.chart(charts.plan_waterfall(steps), "plan")
    match layout.tabs(
        {"steps": "Steps", "tail": "Long tail", "toolsets": "Toolsets", "replay": "Replay", "export": "Export"}
    ):
        case "steps":
            _steps(steps, ticks)
        case "tail":
            _long_tail(view)
        case "toolsets":
            _toolsets(view)
        case "replay":
            _replay(view, skip)
        case _:
            _export(plan)


def _replay(view: View, skip: list[str]) -> None:
    def replayed(skip: list[str], style: Style, **filters: Unpack[Filters]) -> Replay:
        return view.store.replay(view.store.planned(skip=skip, style=style, **filters), limit=REPLAYED_CALLS, **filters)

    replay = view.ask(replayed, skip, draft_style())
    layout.note(replay.sentence(), "warning" if replay.breaks.height else "ok")
    if replay.breaks.height:
        cause = Column("cause", "Why it would break", is_long=True)
        tables.table("breaks", replay.breaks, [tables.CONVERSATION, "tool_id", Column("step_id", "Step"), cause])


def _export(plan: Plan) -> None:
    style_choice()
    files = plan.files()
    with st.container(horizontal=True):
        layout.download("The whole export", "new-menu.zip", partial(_zipped, files))
        for file_name, text in files.items():
            layout.download(file_name, file_name, partial(str, text))
    layout.put(folded("What each file is, and how to serve it", preformatted(files["README.md"])))
    for client, title in CLIENTS.items():
        layout.put(folded(f"Settings for {title}", preformatted(plan.client_settings(client))))
    fate = Column("fate", draw=lambda row: badge(row["fate"]))
    tables.table("mapping", plan.mapping, ["tool_id", fate, Column("new_tool", "Now called as"), "action"])


def _zipped(files: dict[str, str]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for file_name, text in files.items():
            zipped.writestr(f"new-menu/{file_name}", text)
    return archive.getvalue()


def _savings(steps: pl.DataFrame) -> None:
    if steps["replayed_tokens_saved"].is_null().all():
        return
    is_priced = steps["replayed_saved_usd"].is_not_null().any()
    cost = "No price is known" if not is_priced else "Priced requests only" if steps["is_cost_partial"].any() else ""
    trips = int(steps["round_trips_saved"].sum())
    layout.stats(
        Stat("Tokens saved", compact(steps["replayed_tokens_saved"].sum()), "Over this history"),
        Stat(
            "Dollars saved",
            dollars(steps["replayed_saved_usd"].sum() if is_priced else None),
            cost or "Aware of caching",
        ),
        Stat(
            "Round trips added" if trips < 0 else "Round trips saved", f"{abs(trips):,}", "Chains save, discovery adds"
        ),
        Stat("Conversations lacking a tool", f"{steps['conversations_lacking'].sum():,}", "Used one that a step takes"),
    )


def _steps(steps: pl.DataFrame, ticks: Ticks) -> None:
    with st.container(horizontal=True, gap="medium"):
        for (kind,), rows in steps.group_by("kind", maintain_order=True):
            switch = ticks.switch(kind, rows["step_id"].to_list(), rows["is_chosen"].any())
            st.toggle(f"{title_of(kind)} ({rows.height})", **switch)
    offset = tables.page_offset("steps", PAGE_STEPS, steps.height)
    with st.container(border=True, gap="small", key="steps"):
        for number, step in enumerate(steps.slice(offset, PAGE_STEPS).iter_rows(named=True), offset + 1):
            with st.container(horizontal=True, wrap=False):
                st.checkbox(f"Step {number}", width=90, **ticks.box(step["step_id"], step["is_chosen"]))
                layout.put(_step(step))
    tables.footer("steps", offset, PAGE_STEPS, steps.height, lambda: steps)


def _step(step: Row) -> Markup:
    effects = [
        step["replayed_saved_usd"] and f"{dollars(step['replayed_saved_usd'])} on this history",
        step["conversations_lacking"] and f"{counted(step['conversations_lacking'], 'conversation')} would lack a tool",
    ]
    saving = html("<b>{:,}</b> tokens a request", step["tokens_saved"] or 0) if step["is_chosen"] else "Skipped"
    return html(
        '<div class="ts-plan-step"><div>{}</div><div>{}{}{}</div><div>{}{}</div></div>',
        badge(step["kind"]),
        step["summary"],
        " A person decided this." if step["is_decided"] else "",
        small(tool_links(step["tool_ids"])),
        saving,
        small("; ".join(effect for effect in effects if effect)),
    )


def _long_tail(view: View) -> None:
    tail = view.ask(view.store.long_tail)
    if tail.is_empty():
        layout.empty("No long tail", "Break-even needs both definitions and conversations.")
        return
    shares = [Column("use_share", "Conversations using it"), Column("break_even_share", "Break-even")]
    tables.table("long_tail", tail, ["tool_id", "verdict", "reason", *shares, "definition_tokens"], rows=15)
    if drafts := view.ask(view.store.discovery_tools):
        layout.section("Discovery tools", "Drafts of the tools that would serve the deferred ones.")
        layout.cards(definition_card(msgspec.json.encode(draft).decode()) for draft in drafts)


def _toolsets(view: View) -> None:
    toolsets = view.ask(view.store.toolsets)
    if toolsets.is_empty():
        layout.empty("No toolsets", "No agent, flow or group of conversations uses a distinct part of the menu.")
        return
    basis = Column("basis", "By", draw=lambda row: title_of(row["basis"]))
    served = Column("served_share", "Would have served")
    tables.table(
        "toolsets", toolsets, ["toolset", basis, "tools", "tokens_before", "tokens_after", "conversations", served]
    )
