"""What became of each decision: whether it was carried out, what it saved, and whether the tool is still called."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift.decisions import Decision
from toolsift_ingest.wording import counted
from toolsift_queries import runner
from toolsift_queries.collapse.words import joined
from toolsift_queries.frames import local
from toolsift_queries.review.changes import ARRIVALS, ROLLOUT, Event, removals
from toolsift_queries.review.savings import Menus, Saving
from toolsift_queries.review.wording import times

if TYPE_CHECKING:
    import polars as pl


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


def later_calls(connection: DuckDBPyConnection, cutoffs: Mapping[tuple[str | None, str], datetime]) -> pl.DataFrame:
    rows = [{"tool_id": tool_id, "agent": agent, "since": since} for (agent, tool_id), since in cutoffs.items()]
    return runner.frame(connection, "review/later_calls", cutoffs=rows)


def follow_up(
    connection: DuckDBPyConnection,
    events: Sequence[Event],
    decisions: Mapping[str, Decision],
    unmatched: Mapping[str, Decision],
    zone: ZoneInfo,
    today: date,
) -> list[Outcome]:
    """`decisions` are by `tool_id`; `unmatched` are those whose tool the store does not know."""
    removed = removals(events)
    successors = {tool_id: _successors(tool_id, decisions, events, removed) for tool_id in decisions}
    menus = Menus(connection, {*decisions, *(tool for tools in successors.values() for tool in tools)})

    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), zone).astimezone(UTC).replace(tzinfo=None)

    def calls_from(cutoffs: Mapping[tuple[str | None, str], datetime]) -> dict[str, dict[str, Any]]:
        return {row["tool_id"]: row for row in later_calls(connection, cutoffs).iter_rows(named=True)}

    after_removal = calls_from({key: at for key, at in removed.items() if key[1] in decisions})
    after_decision = calls_from(
        {(None, tool): midnight(one.decided_on + timedelta(1)) for tool, one in decisions.items()}
    )

    outcomes = []
    for tool_id, decision in {**unmatched, **decisions}.items():
        facts: dict[str, Any]
        if tool_id in unmatched:
            facts = {"status": "unknown", "note": "No tool in the store has this name."}
        elif decision.choice == "keep":
            calls = after_decision.get(tool_id, {}).get("calls", 0)
            facts = {"status": "kept", "note": f"{counted(calls, 'call')} since the decision.", "calls_since": calls}
        else:
            peers = [
                other for other, theirs in successors.items() if theirs == successors[tool_id] and other not in theirs
            ]
            saving = menus.saving(tool_id, midnight(decision.decided_on), removed, successors[tool_id], peers)
            left_at = min((at for (_, tool), at in removed.items() if tool == tool_id), default=None)
            facts = _progress(saving, saving.gone_at or left_at, successors[tool_id], zone)
            is_gone = facts["removed_at"] is not None
            facts |= _calls(decision, (after_removal if is_gone else after_decision).get(tool_id), is_gone)
            if tool_id in successors[tool_id]:
                facts = {"status": "kept", "note": "It takes over from the others."}
        outcomes.append(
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
                **facts,
            )
        )
    return sorted(outcomes, key=lambda one: (not one.warning, not one.is_due, today - one.decided_on, one.tool_id))


def _successors(
    tool_id: str,
    decisions: Mapping[str, Decision],
    events: Sequence[Event],
    removed: Mapping[tuple[str | None, str], datetime],
) -> list[str]:
    """The tools whose growth is set against the saving: a merge's target, or what arrived as a tool was deferred."""
    decision = decisions[tool_id]
    if decision.choice == "merge":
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


def _progress(saving: Saving, removed_at: datetime | None, successors: Sequence[str], zone: ZoneInfo) -> dict[str, Any]:
    agents = joined([agent or "an unnamed agent" for agent in saving.still_offered_by])
    if removed_at is None:
        note = f"Still offered by {agents}." if agents else "No menu recorded since shows it gone."
        return {"status": "pending", "note": note, "removed_at": None}
    note = f"Off the menu since {local(removed_at, zone.key):%Y-%m-%d}"
    note += f", but still offered by {agents}." if agents else "."
    facts: dict[str, Any] = {"status": "partly done" if agents else "done", "removed_at": removed_at}
    if saving.tokens is None or not saving.requests:
        return facts | {"note": f"{note} Its saving is unknown without recorded definitions and requests."}
    if successors:
        note += " The saving is net of what took its place."
    return facts | {
        "note": note,
        "realised_tokens": round(saving.tokens / saving.requests),
        "requests_since": saving.requests,
        "saved_tokens": round(saving.tokens),
        "saved_usd": saving.usd,
    }


def _calls(decision: Decision, calls: Mapping[str, Any] | None, is_gone: bool) -> dict[str, Any]:
    if not calls:
        return {"calls_since": 0}
    warning = None
    if is_gone:
        warning = f"Called {times(calls['calls'])} after it was removed."
    elif decision.choice == "delete":
        warning = f"Called {times(calls['calls'])} since the decision. Look again before you remove it."
    return {"calls_since": calls["calls"], "conversation_id": calls["conversation_id"], "warning": warning}
