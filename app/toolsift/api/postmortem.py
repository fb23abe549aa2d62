"""The incident postmortem."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from msgspec import Struct

from toolsift.api.base import in_snapshot
from toolsift.api.browse import BrowseApi
from toolsift.api.deciding import without_window
from toolsift.api.review import ReviewApi
from toolsift_ingest.errors import BadRecord, ToolsiftError
from toolsift_queries import runner
from toolsift_queries.collapse.words import joined
from toolsift_queries.frames import frame_of, in_zone, local
from toolsift_queries.postmortem.causes import BASELINE, CHANGE_CHANCE, Suspect, in_order, rank, trace_rise
from toolsift_queries.postmortem.exchange import exchange
from toolsift_queries.review.chance import Share, p_value
from toolsift_queries.review.changes import changes_of
from toolsift_queries.review.wording import phrase
from toolsift_queries.window import Coverage, Filters

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection

    from toolsift.reports.postmortem import BadCall, Postmortem, Spread

PROBLEM = ("problem_key", "pattern", "tool_id")
Fault: TypeAlias = dict[str, Any]  # The row of postmortem/first_fault.sql.


class Sighting(Struct, frozen=True):
    title: str
    pattern: str
    tool_id: str
    conversations: int
    expected_conversations: float | None
    is_raised: bool
    conversation_id: str
    problem_key: str


class PostmortemApi(BrowseApi, ReviewApi):
    @in_snapshot
    def postmortem(self, id: str | None = None, **filters: Unpack[Filters]) -> Postmortem:
        """Explain an incident, from a conversation id, a trace id or a time range. `Postmortem` lists what it holds.

        With no id it takes the problem that rose most in the window against the four weeks before.
        """
        from toolsift.reports.postmortem import Postmortem

        zone = self._zone(filters)
        window, sightings = None, []
        if id and id.strip():
            labels: Filters = {"timezone": zone}  # A filter must not hide the conversation that was asked for.
            conversation_id, trace_id = self._identify(id.strip())
            fault = self._first_fault(labels, conversation_id, trace_id=trace_id)
        else:
            labels, window = without_window(filters), self.coverage(**filters)
            sightings = self._sightings(window, filters)
            conversation_id = sightings[0].conversation_id if sightings else ""
            fault = self._first_fault(labels, conversation_id, sightings[0].problem_key) if sightings else None

        spread, suspects = None, list[Suspect]()
        if fault:
            fault, spread, suspects = self._investigate(fault, window, labels)
            conversation_id = fault["conversation_id"]
        timeline = self.timeline(conversation_id, timezone=zone)
        return Postmortem(
            timezone=zone,
            window=window,
            conversation_id=conversation_id or None,
            timeline=timeline,
            changes=frame_of(Suspect, suspects, zone),
            problems=frame_of(Sighting, sightings).drop("problem_key"),
            bad_call=_bad_call(fault, timeline) if fault else None,
            spread=spread,
        )

    def _investigate(
        self, fault: Fault, window: Coverage | None, labels: Filters
    ) -> tuple[Fault, Spread, list[Suspect]]:
        """The incident's first bad call, how far its problem spread, and the changes that could have caused it."""
        zone = self._zone(labels)
        events = self._meanwhile(lambda: self._events(labels))
        with self._with_faults(labels) as connection:
            hurt = runner.frame(connection, "postmortem/reach", **{name: fault[name] for name in PROBLEM})
            spared = runner.frame(connection, "postmortem/spared")
        reach = in_order(hurt, spared)
        spread = _spread(in_zone(hurt, zone), in_zone(reach, zone), hurt.height + spared.height)
        if not (start := fault["started_at"]):
            return fault, spread, []
        times = hurt["started_at"]
        end = max([start, *times.filter(times < (window.until or datetime.max)).tail(1)]) if window else start
        course, jump = trace_rise(reach, start, end)
        if jump and jump.at > start:  # Stray cases from before the rise are no part of the incident.
            first = hurt.filter(times >= jump.at).row(0, named=True)
            fault = self._first_fault(labels, first["conversation_id"], fault["problem_key"]) or fault
            start = first["started_at"]
        agents = {None, *hurt["agent"]}
        changes = changes_of(event for event in events.result() if event.agent in agents)
        suspects = rank(changes, course, jump, start, end, {fault["tool_id"], fault["intended_tool_id"]})
        first_day, last_day = (local(moment, zone).date() for moment in course.span())
        jump = jump and jump._replace(at=local(jump.at, zone))
        return fault, replace(spread, compared_days=(first_day, last_day), jump=jump), suspects

    def _identify(self, id: str) -> tuple[str, str | None]:
        from toolsift_ingest.read.spans import read_id

        try:
            trace_id = read_id(id, 32)
        except BadRecord:
            trace_id = None
        matches = self._frame("postmortem/identify", {}, id=id, trace_id=trace_id).rows()
        if not matches:
            raise ToolsiftError(
                f"No conversation or trace has the id {id!r}. `toolsift findings` lists conversation ids; "
                "for a time range, use --since and --until."
            )
        if matches[0][1] and len(matches) > 1:
            names = joined([conversation_id for conversation_id, _ in matches])
            raise ToolsiftError(f"That trace is part of several conversations. Name one of {names}.")
        return matches[0][0], matches[0][1]

    def _sightings(self, window: Coverage, filters: Filters) -> list[Sighting]:
        """The problems in a window: those that rose, the clearest first, then the rest by their size."""
        labels = without_window(filters)
        until = window.until and window.until.replace(tzinfo=UTC)
        scope, total_before = labels | {"until": until}, 0
        if window.since:
            since = window.since.replace(tzinfo=UTC)
            scope["since"] = since - min(BASELINE, window.since - datetime.min - timedelta(days=2))
            total_before = self._exposure(scope | {"until": since}).conversations
        total = self._exposure(filters).conversations
        ranked = []
        with self._with_faults(scope) as connection:
            rows = runner.frame(connection, "postmortem/candidates", split=window.since)
        for row in rows.iter_rows(named=True):
            before, now = Share(row["conversations_before"], total_before), Share(row["conversations"], total)
            chance = p_value(before, now) if now.rate > before.rate else 1.0
            sighting = Sighting(
                phrase(row),
                row["pattern"],
                row["tool_id"],
                now.hurt,
                before.rate * total if total_before else None,
                chance < CHANGE_CHANCE,
                row["conversation_id"],
                row["problem_key"],
            )
            order = (0, chance, -now.hurt) if sighting.is_raised else (1, row["pattern"] == "error", -now.hurt)
            ranked.append((order, sighting))
        return [sighting for _, sighting in sorted(ranked, key=lambda entry: entry[0])]

    def _first_fault(
        self, labels: Filters, conversation_id: str, problem_key: str | None = None, trace_id: str | None = None
    ) -> Fault | None:
        with self._with_faults(labels) as connection:
            runner.run(connection, "conversation_span", conversation_id=conversation_id)
            rows = runner.frame(connection, "postmortem/first_fault", trace_id=trace_id, problem_key=problem_key)
        return next(rows.iter_rows(named=True), None)

    @contextmanager
    def _with_faults(self, filters: Filters) -> Iterator[DuckDBPyConnection]:
        with self._reading(**filters) as connection:
            runner.run(connection, "review/mistakes")
            runner.run(connection, "postmortem/faults")
            yield connection


def _bad_call(fault: Fault, timeline: pl.DataFrame) -> BadCall:
    from toolsift.reports.postmortem import BadCall

    steps = timeline.to_dicts()
    call = next(step for step in steps if step["call_index"] == fault["call_index"])
    asked, told = exchange(steps, fault["call_index"])
    of_fault = ("pattern", "confidence", "problem_id", "tool_id", "evidence", "fix", "is_recovered")
    of_call = ("call_index", "started_at", "tool", "arguments", "result")
    facts = {name: fault[name] for name in of_fault} | {name: call[name] for name in of_call}
    return BadCall(title=phrase(fault), asked=asked, told=told, **facts)


def _spread(hurt: pl.DataFrame, reach: pl.DataFrame, all_conversations: int) -> Spread:
    import polars as pl

    from toolsift.reports.postmortem import Spread

    times = hurt["started_at"].drop_nulls()
    return Spread(
        conversations=hurt.height,
        all_conversations=all_conversations,
        unrecovered_conversations=int(hurt["is_unrecovered"].sum()),
        unrecovered_conversation_id=next(iter(hurt.filter("is_unrecovered")["conversation_id"].tail(1)), None),
        agents=sorted(set(hurt["agent"].drop_nulls())),
        first_at=times[0] if len(times) else None,
        last_at=times[-1] if len(times) else None,
        wasted_tokens=int(hurt["wasted_tokens"].sum()) or None,
        wasted_usd=None if hurt["wasted_usd"].has_nulls() else float(hurt["wasted_usd"].sum()),
        by_day=reach.group_by(day=pl.col("started_at").dt.date(), maintain_order=True).agg(
            hurt_conversations=pl.col("is_hurt").sum(), conversations=pl.len()
        ),
    )
