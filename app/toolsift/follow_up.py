"""What became of each decision: whether it was carried out, what it saved, and whether the tool is still called."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift.decisions import Decision
from toolsift_ingest.wording import counted, listed
from toolsift_queries import runner
from toolsift_queries.decisions.savings import Catalogs, Menus, Saving, listed_saving
from toolsift_queries.frames import local
from toolsift_queries.review.changes import ARRIVALS, ROLLOUT, Event, removals
from toolsift_queries.review.wording import times

if TYPE_CHECKING:
    import polars as pl

Cutoffs = Mapping[tuple[str | None, str], datetime]  # By agent, or None for any, and `tool_id`.


class Outcome(Struct, frozen=True, kw_only=True):
    tool_id: str
    choice: str
    status: str
    note: str
    warning: str | None = None
    predicted_tokens: int | None
    realised_tokens: int | None = None
    removed_at: datetime | None = None
    requests_since: int | None = None
    saved_tokens: int | None = None
    saved_usd: float | None = None
    calls_since: int | None = None
    conversation_id: str | None = None
    reason: str
    decided_on: date
    review_on: date | None
    is_due: bool
    into: str | None
    by: str | None
    project: str | None


def later_calls(connection: DuckDBPyConnection, cutoffs: Cutoffs, *, with_dispatched: bool = False) -> pl.DataFrame:
    rows = [{"tool_id": tool_id, "agent": agent, "since": since} for (agent, tool_id), since in cutoffs.items()]
    return runner.frame(connection, "decisions/later_calls", cutoffs=rows, with_dispatched=with_dispatched)


def follow_up(
    connection: DuckDBPyConnection,
    events: Sequence[Event],
    decisions: Mapping[str, Decision],
    servers: Mapping[str, str | None],
    zone: ZoneInfo,
    today: date,
) -> list[Outcome]:
    """`decisions` are by `tool_id`. `servers` has the server of each tool that the store knows."""
    known = {tool_id: decision for tool_id, decision in decisions.items() if tool_id in servers}
    removed = removals(events)
    successors = {tool_id: _successors(tool_id, known, events, removed) for tool_id in known}
    menus = Menus(connection, {*known, *(tool for tools in successors.values() for tool in tools)})
    catalogs = Catalogs(connection, {tool_id: servers[tool_id] for tool_id in known})
    # A decision has a date and no time, so every call of that day counts as after it.
    decided_at = {
        tool_id: datetime.combine(one.decided_on, time(), zone).astimezone(UTC).replace(tzinfo=None)
        for tool_id, one in known.items()
    }

    def saving_of(tool_id: str) -> Saving:
        heirs = successors[tool_id]
        peers = [other for other, theirs in successors.items() if theirs == heirs and other not in theirs]
        peers = [other for other in peers if known[other].choice == known[tool_id].choice]
        saving = menus.saving(tool_id, decided_at[tool_id], removed, heirs, peers)
        lists = catalogs.departure(tool_id, decided_at[tool_id], menus.last_carrying(tool_id))
        if saving.gone_at or not lists:
            return saving
        before, after = lists
        if known[tool_id].choice == "defer":  # It pays for whatever came that is no merge's target.
            targets = (successors[other] for other, one in known.items() if one.into)
            heirs = list(set(after.sizes).difference(before.sizes, *targets))
        return listed_saving(tool_id, before, after, heirs, peers)

    def calls_from(cutoffs: Cutoffs, *, with_dispatched: bool) -> dict[str, dict[str, Any]]:
        calls = later_calls(connection, cutoffs, with_dispatched=with_dispatched)
        return {row["tool_id"]: row for row in calls.iter_rows(named=True)}

    savings = {tool_id: saving_of(tool_id) for tool_id, one in known.items() if one.choice != "keep"}
    left = {key: at for key, at in removed.items() if key[1] in savings}
    with_event = {tool_id for _, tool_id in left}
    left |= {(None, tool): one.gone_at for tool, one in savings.items() if one.gone_at and tool not in with_event}
    after_removal = calls_from(left, with_dispatched=False)
    after_decision = calls_from({(None, tool_id): at for tool_id, at in decided_at.items()}, with_dispatched=True)

    def facts_of(tool_id: str, decision: Decision) -> dict[str, Any]:
        if tool_id not in known:
            return {"status": "unknown", "note": "No tool in the store has this name."}
        if decision.choice == "keep":
            calls = after_decision.get(tool_id, {}).get("calls", 0)
            return {"status": "kept", "note": f"{counted(calls, 'call')} since the decision.", "calls_since": calls}
        heirs, saving = successors[tool_id], savings[tool_id]
        if tool_id in heirs:
            return {"status": "kept", "note": "It takes over from the others."}
        left_at = saving.gone_at or min((at for (_, tool), at in left.items() if tool == tool_id), default=None)
        if decision.choice == "chain" and not left_at and (menus.offers(heirs) or catalogs.offers(heirs)):
            return {"status": "done", "note": f"{decision.into} is on offer, and this tool stays beside it."}
        calls_made = (after_removal if left_at else after_decision).get(tool_id)
        return _progress(decision, saving, left_at, zone) | _calls(decision, calls_made, is_gone=bool(left_at))

    return [
        Outcome(
            tool_id=tool_id,
            choice=decision.choice,
            predicted_tokens=decision.predicted_tokens,
            reason=decision.reason,
            decided_on=decision.decided_on,
            review_on=decision.review_on,
            is_due=decision.review_on is not None and decision.review_on <= today,
            into=decision.into,
            by=decision.by,
            project=decision.project,
            **facts_of(tool_id, decision),
        )
        for tool_id, decision in decisions.items()
    ]


def _successors(
    tool_id: str, decisions: Mapping[str, Decision], events: Sequence[Event], removed: Cutoffs
) -> list[str]:
    """The tools whose growth is set against the saving: a merge's target, or what arrived as a tool was deferred."""
    decision = decisions[tool_id]
    if decision.into:
        return sorted(_targets(tool_id, decision, events))
    if decision.choice != "defer":
        return []
    arrived = {
        event.tool_id
        for event in events
        if event.kind in ARRIVALS and event.tool_id and (left_at := removed.get((event.agent, tool_id)))
        if abs(event.changed_at - left_at) <= ROLLOUT
    }
    return sorted(arrived.difference(*(_targets(other, one, events) for other, one in decisions.items())))


def _targets(tool_id: str, decision: Decision, events: Sequence[Event]) -> set[str]:
    """The ids that `into` can mean: on the merged tool's own server, or on any where it arrived or was reworded."""
    if not (into := decision.into):
        return set()
    server, slash, _ = tool_id.partition("/")
    changed = {event.tool_id for event in events if event.tool_id and event.tool_id.partition("/")[2] == into}
    return {into, *changed, *([f"{server}/{into}"] if slash else [])}


def _progress(decision: Decision, saving: Saving, removed_at: datetime | None, zone: ZoneInfo) -> dict[str, Any]:
    agents = listed([agent or "an unnamed agent" for agent in saving.still_offered_by])
    if removed_at is None:
        note = f"Still offered by {agents}." if agents else "No menu recorded since shows it gone."
        return {"status": "pending", "note": note, "removed_at": None}
    note = f"Off the menu since {local(removed_at, zone.key):%Y-%m-%d}"
    note += f", but still offered by {agents}." if agents else "."
    facts: dict[str, Any] = {"status": "partly done" if agents else "done", "removed_at": removed_at}
    if saving.tokens_per_request is None:
        return facts | {"note": f"{note} Its saving is unknown without recorded definitions."}
    if decision.choice != "delete":
        note += " The saving is net of what took its place."
    facts |= {"note": note, "realised_tokens": round(saving.tokens_per_request)}
    if not saving.requests:
        return facts | {"note": f"{note} No model request has been recorded since, so there is no total yet."}
    saved = round(saving.tokens_per_request * saving.requests)
    return facts | {"requests_since": round(saving.requests), "saved_tokens": saved, "saved_usd": saving.usd}


def _calls(decision: Decision, calls: Mapping[str, Any] | None, *, is_gone: bool) -> dict[str, Any]:
    if not calls:
        return {"calls_since": 0}
    warning = None
    if is_gone:
        warning = f"Called {times(calls['calls'])} after it was removed."
    elif decision.choice == "delete":
        warning = f"Called {times(calls['calls'])} since the decision. Look again before you remove it."
    return {"calls_since": calls["calls"], "conversation_id": calls["conversation_id"], "warning": warning}
