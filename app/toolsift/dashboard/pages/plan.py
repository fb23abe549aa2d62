"""The plan that shrinks the menu, recomputed as its steps are ticked."""

from functools import partial

import msgspec
import polars as pl
import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.charts.style import title_of
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import bound, choose, link
from toolsift.dashboard.definitions import definition_card
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import anchor, badge, html, small, tool_links
from toolsift.dashboard.pages.collapse import draft_style, style_choice
from toolsift.dashboard.tables import Column, Row
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import compact, dollars, percent
from toolsift_ingest.wording import counted

PAGE_STEPS = 30


def show(view: View) -> None:
    plan = view.ask(view.store.planned, style=draft_style())
    # A step that was skipped under other filters, or before a load, may no longer be in the plan.
    if skipped := {*st.query_params.get_all("skip")} & {*plan.steps["step_id"], *plan.steps["kind"]}:
        plan = view.ask(view.store.planned, skip=sorted(skipped), style=draft_style())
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
        sentence = f"{ticked}. Definitions were not recorded, so the saving is unknown."
    layout.answer(sentence, view.coverage.sentence())
    _replay(steps)
    layout.chart(charts.plan_waterfall(steps), "plan")
    match layout.tabs({"steps": "Steps", "tail": "Long tail", "toolsets": "Toolsets", "export": "Export"}):
        case "steps":
            _steps(steps)
        case "tail":
            _long_tail(view)
        case "toolsets":
            _toolsets(view)
        case _:
            style_choice()
            with st.container(horizontal=True):
                for file_name, text in plan.files().items():
                    layout.download(file_name, file_name, partial(str, text))
            fate = Column("fate", draw=lambda row: badge(row["fate"]))
            tables.table("mapping", plan.mapping, ["tool_id", fate, Column("new_tool", "Now called as"), "action"])


def _replay(steps: pl.DataFrame) -> None:
    if steps["replayed_tokens_saved"].is_null().all():
        return
    is_priced = steps["replayed_saved_usd"].is_not_null().any()
    cost = "No price is known" if not is_priced else "Priced requests only" if steps["is_cost_partial"].any() else ""
    trips = int(steps["round_trips_saved"].sum())
    layout.stats(
        Stat("Tokens saved", compact(steps["replayed_tokens_saved"].sum()), "Replayed on this history"),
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


def _steps(steps: pl.DataFrame) -> None:
    def tick(step_ids: list[str], is_ticked: bool) -> None:
        """Kinds that the URL skips whole are spelt out first, so that one of their steps can be ticked again."""
        unticked = steps.filter(~pl.col("is_chosen"))["step_id"].to_list()
        now = {*unticked} - {*step_ids} if is_ticked else {*unticked, *step_ids}
        whole = [kind for (kind,), rows in steps.group_by("kind") if now.issuperset(rows["step_id"])]
        singles = steps.filter(pl.col("step_id").is_in(now) & ~pl.col("kind").is_in(whole))["step_id"]
        choose(skip=sorted([*whole, *singles]), steps_page=st.query_params.get("steps_page"))

    with st.container(horizontal=True, gap="medium"):
        for (kind,), rows in steps.group_by("kind", maintain_order=True):
            write = partial(tick, rows["step_id"].to_list())
            st.toggle(f"{title_of(kind)} ({rows.height})", **bound(f"kind-{kind}", rows["is_chosen"].any(), write))
    offset = tables.page_offset("steps", PAGE_STEPS, steps.height)
    with st.container(border=True, gap="small", key="steps"):
        for number, step in enumerate(steps.slice(offset, PAGE_STEPS).iter_rows(named=True), offset + 1):
            with st.container(horizontal=True, wrap=False):
                write = partial(tick, [step["step_id"]])
                st.checkbox(f"Step {number}", width=90, **bound(f"step-{number}", step["is_chosen"], write))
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
