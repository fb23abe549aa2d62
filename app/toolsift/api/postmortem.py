"""The incident postmortem."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from msgspec import Struct

from toolsift.api.base import in_snapshot
from toolsift.api.browse import BrowseApi
from toolsift.api.deciding import without_window
from toolsift.api.review import ReviewApi
from toolsift_ingest.errors import BadRecord, ToolsiftError
from toolsift_ingest.wording import listed
from toolsift_queries import runner
from toolsift_queries.frames import frame_of, in_zone, local
from toolsift_queries.postmortem.causes import BASELINE, CHANGE_CHANCE, Suspect, in_order, rank, trace_rise
from toolsift_queries.postmortem.exchange import exchange
from toolsift_queries.review.chance import Share, p_value
from toolsift_queries.review.changes import changes_of
from toolsift_queries.review.wording import phrase
from toolsift_queries.window import Coverage, Filters

if TYPE_CHECKING:
    import polars as pl

    from toolsift.reports.postmortem import BadCall, Postmortem, Spread

Fault: TypeAlias = dict[str, Any]  # The row of postmortem/first_fault.sql.


class Sighting(Struct, frozen=True):
    title: str
    pattern: str
    tool_id: str
    conversations: int
    expected_conversations: float | None
    is_raised: bool
    conversation_id: str
    problem_id: str


class PostmortemApi(BrowseApi, ReviewApi):
    @in_snapshot
    def postmortem(
        self, id: str | None = None, *, problem: str | None = None, **filters: Unpack[Filters]
    ) -> Postmortem:
        """Explain an incident, from a conversation id, a trace id or a time range. `Postmortem` lists what it holds.

        `problem` is the `problem_id` to explain. Without it, that is a conversation's first problem, or in a time
        range the one that rose most against the four weeks before.
        """
        from toolsift.reports.postmortem import Postmortem

        zone = self._zone(filters)
        window, sightings, conversation_id = None, [], None
        if id and id.strip():
            labels: Filters = {"timezone": zone}  # A filter must not hide the conversation that was asked for.
            conversation_id, trace_id = self._identify(id.strip())
            fault = self._first_fault(labels, problem, conversation_id, trace_id)
        else:
            labels, window = without_window(filters), self.coverage(**filters)
            sightings = sorted(self._sightings(window, filters), key=lambda sighting: sighting.problem_id != problem)
            fault = self._first_fault(filters, problem or sightings[0].problem_id) if sightings else None
        if problem and not fault:
            raise ToolsiftError(
                f"Problem {problem!r} is not in this {'time range' if window else 'conversation'}. "
                "Leave the problem out to see what is."
            )

        spread, suspects = None, list[Suspect]()
        if fault:
            fault, spread, suspects = self._investigate(fault, window, labels)
            conversation_id = fault["conversation_id"]
        timeline = self.timeline(conversation_id or "", timezone=zone)
        return Postmortem(
            timezone=zone,
            filters=labels,
            window=window,
            conversation_id=conversation_id,
            timeline=timeline,
            changes=frame_of(Suspect, suspects, zone),
            problems=frame_of(Sighting, sightings),
            bad_call=_bad_call(fault, timeline) if fault else None,
            spread=spread,
        )

    def _investigate(
        self, fault: Fault, window: Coverage | None, labels: Filters
    ) -> tuple[Fault, Spread, list[Suspect]]:
        """The incident's first bad call, how far its problem spread, and the changes that could have caused it."""
        zone = self._zone(labels)
        events = self._meanwhile(lambda: self._events(labels))
        with self._reading(**labels) as connection:
            hurt = runner.frame(connection, "postmortem/reach", problem_id=fault["problem_id"])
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
            fault = self._first_fault(labels, fault["problem_id"], first["conversation_id"]) or fault
            start = first["started_at"]
        agents = {None, *hurt["agent"]}
        changes = changes_of(event for event in events.result() if event.agent in agents)
        suspects = rank(changes, course, jump, start, {fault["tool_id"], fault["intended_tool_id"]})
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
                f"No conversation or trace has the id {id!r}. `toolsift findings` lists conversation ids. "
                "Or give a time range instead."
            )
        if matches[0][1] and len(matches) > 1:
            names = listed([conversation_id for conversation_id, _ in matches])
            raise ToolsiftError(f"That trace is part of several conversations. Name one of {names}.")
        return matches[0][0], matches[0][1]

    def _sightings(self, window: Coverage, filters: Filters) -> list[Sighting]:
        """The problems in a window: those that rose, the clearest first, then the rest by their size."""
        hurt_before, total_before = {}, 0
        if window.since:
            until = window.since.replace(tzinfo=UTC)
            since = until - min(BASELINE, window.since - datetime.min - timedelta(days=2))
            baseline = filters | {"since": since, "until": until}
            hurt_before = dict(self.problems(**baseline)["problem_id", "conversations"].rows())
            total_before = self._exposure(baseline).conversations
        total = self._exposure(filters).conversations
        ranked = []
        for row in self.problems(**filters).iter_rows(named=True):
            before, now = Share(hurt_before.get(row["problem_id"], 0), total_before), Share(row["conversations"], total)
            chance = p_value(before, now) if now.rate > before.rate else 1.0
            sighting = Sighting(
                phrase(row),
                row["pattern"],
                row["tool_id"],
                now.hurt,
                before.rate * total if total_before else None,
                chance < CHANGE_CHANCE,
                row["conversation_id"],
                row["problem_id"],
            )
            ranked.append(((chance if sighting.is_raised else 1, -now.hurt), sighting))
        return [sighting for _, sighting in sorted(ranked, key=lambda entry: entry[0])]

    def _first_fault(
        self, filters: Filters, problem_id: str | None, conversation_id: str | None = None, trace_id: str | None = None
    ) -> Fault | None:
        rows = self._frame(
            "postmortem/first_fault", filters, problem_id=problem_id, conversation_id=conversation_id, trace_id=trace_id
        )
        return next(rows.iter_rows(named=True), None)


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
