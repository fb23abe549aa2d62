"""The weekly review."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Unpack

from msgspec import Struct

from toolsift.api.base import in_snapshot
from toolsift.api.deciding import DecidingApi, without_window
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries import runner
from toolsift_queries.frames import frame_of
from toolsift_queries.review.changes import Change, changes_of, removals
from toolsift_queries.review.movers import Mover, Spent, ToolMover, movers, tool_movers
from toolsift_queries.review.trends import Exposure, Problem, judge
from toolsift_queries.review.weeks import DAY, WEEK, Calendar, parse_week
from toolsift_queries.window import LABELS, Coverage, Filters

if TYPE_CHECKING:
    import polars as pl

    from toolsift.api.spend_totals import SpendTotals
    from toolsift.reports.review import Review

CHART_SPAN = 4 * WEEK


class Week(Struct, frozen=True):
    first_day: date
    last_day: date
    observed_days: int
    is_complete: bool


@dataclass(frozen=True)
class Period:
    """What is reviewed and what it is compared with. Records with no times have neither a window nor a `before`."""

    now: Filters
    before: Filters | None
    monday: date | None = None
    is_complete: bool = False
    other_weeks: int = 0


class ReviewApi(DecidingApi):
    def weeks(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per week, Monday to Sunday, that holds data, newest first.

        Columns: first_day, last_day, observed_days, is_complete.
        """
        calendar = self._calendar(filters)
        weeks = calendar.weeks().items()
        return frame_of(Week, (Week(day, day + WEEK - DAY, days, calendar.is_complete(day)) for day, days in weeks))

    @in_snapshot
    def review(self, week: str | date | None = None, **filters: Unpack[Filters]) -> Review:
        """A week against the one before: by default the last complete one. `Review` lists what it holds.

        `week` is any date in it, or a number such as `2026-W33`. With `since` in its place, that window is
        compared with the one of the same length before it.
        """
        from toolsift.reports.review import Review
        from toolsift_queries.review.actions import Action, first_actions

        labels, zone = without_window(filters), self._zone(filters)
        plan = self._meanwhile(lambda: self.plan(**labels))
        period = self._period(week, filters)
        coverage = self.coverage(**period.now)
        earlier = self.coverage(**period.before) if period.before else None
        has_data = bool(coverage.calls or coverage.requests)
        before = period.before if has_data and earlier and (earlier.calls or earlier.requests) else None

        events = self._events(labels)
        start, end = coverage.since or datetime.min, coverage.until or datetime.max
        changes = changes_of(event for event in events if start <= event.changed_at < end)
        removed = removals(event for event in events if event.changed_at < end)

        with self._reading(**(period.now | {"since": None})) as connection:
            runner.run(connection, "review/mistakes")
            first = earlier.since if before and earlier else coverage.since
            rows = runner.frame(connection, "review/problems", start=first, split=coverage.since).to_dicts()
        exposure, exposure_before = self._exposure(period.now), self._exposure(before) if before else None
        problems = judge(rows, exposure_before, exposure, changes, {tool_id for _, tool_id in removed})

        totals, totals_before = self.spend_totals(**period.now), None
        moved, moved_tools = [], []
        if before and earlier:
            spent = self._spent(period.now, coverage, totals)
            totals_before = self.spend_totals(**before)
            moved = movers(self._spent(before, earlier, totals_before), spent)
            growth = totals.requests / totals_before.requests if totals_before.requests and totals.requests else 1
            moved_tools = tool_movers(self._tool_tokens(before), self._tool_tokens(period.now), growth)
        charted = period.now | {"since": period.monday + WEEK - CHART_SPAN} if period.monday else period.now
        return Review(
            first_day=coverage.local(coverage.since).date() if coverage.since else None,
            last_day=_last_day(coverage),
            is_week=period.monday is not None,
            is_complete=period.is_complete,
            other_weeks=period.other_weeks,
            filters=labels,
            coverage=coverage,
            coverage_before=earlier if before else None,
            conversations=exposure.conversations,
            conversations_before=exposure_before.conversations if exposure_before else None,
            problems=frame_of(Problem, problems, zone),
            rates=self.rates(**period.now),
            rates_by_day=self.rates_by_day(**charted),
            changes=frame_of(Change, changes, zone),
            spend=totals,
            spend_before=totals_before,
            spend_movers=frame_of(Mover, moved),
            tool_movers=frame_of(ToolMover, moved_tools),
            spend_by_day=self.spend("day", **charted),
            decisions=self._outcomes(zone, None if any(map(labels.get, LABELS)) else events),
            removed_calls=self._removed_calls(removed, period.now),
            plan=plan.result(),
            actions=frame_of(Action, first_actions(problems, plan.result().to_dicts(), exposure.conversations)),
        )

    def _calendar(self, filters: Filters) -> Calendar:
        # A quiet agent's week is as complete as any other, so no label narrows the calendar.
        days = self._frame("review/days", {"timezone": self._zone(filters)})["day"].to_list()
        return Calendar(days, self._today(filters))

    def _period(self, week: str | date | None, filters: Filters) -> Period:
        labels = without_window(filters)
        if filters.get("since") or filters.get("until"):
            if week or not filters.get("since"):
                raise ToolsiftError("Choose a week with --week, or another period with --since and perhaps --until.")
            window = self.coverage(**filters)
            since = window.local(window.since or datetime.min)
            until = window.local(
                window.until or (window.last_at or window.since or datetime.min) + timedelta(seconds=1)
            )
            try:
                start = since - (until - since)
            except OverflowError as error:
                raise ToolsiftError(
                    f"--since {filters['since']} is too long ago to have a period before it."
                ) from error
            return Period(labels | {"since": since, "until": until}, labels | {"since": start, "until": since})
        calendar = self._calendar(filters)
        if not week and not calendar.days:
            return Period(labels, None)
        monday = parse_week(week) if week else calendar.default_week()
        now, before = (labels | {"since": day, "until": day + WEEK - DAY} for day in (monday, monday - WEEK))
        return Period(now, before, monday, calendar.is_complete(monday), len(calendar.weeks().keys() - {monday}))

    def _exposure(self, filters: Filters) -> Exposure:
        return Exposure(self._frame("review/exposure", filters).rows())

    def _spent(self, filters: Filters, coverage: Coverage, totals: SpendTotals) -> Spent:
        parts = dict(self.spend_breakdown(**filters).select("part", "tokens").fill_null(0).rows())
        return Spent(coverage.conversations, totals.requests, parts, None if totals.is_partial else totals.request_usd)

    def _tool_tokens(self, filters: Filters) -> dict[str, tuple[int, int | None]]:
        """Each tool's calls and tokens, for those offered or called."""
        rows = self.spend(**filters).select("tool_id", "offers", "calls", "total_tokens").rows()
        return {tool_id: (calls, tokens) for tool_id, offers, calls, tokens in rows if offers or calls}


def _last_day(coverage: Coverage) -> date | None:
    return coverage.local(coverage.until - timedelta(microseconds=1)).date() if coverage.until else None
