"""When a problem jumped, and which change best fits the jump."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import astuple

from toolsift_ingest.wording import counted
from toolsift_queries.review.chance import Share, p_value
from toolsift_queries.review.changes import Change

if TYPE_CHECKING:
    import polars as pl

BASELINE = timedelta(days=28)  # The history that an incident is compared with.
AFTERMATHS = (timedelta(0), timedelta(days=1), timedelta(days=7))
JUST_BEFORE = timedelta(days=7)
JUMP_SLACK = timedelta(days=1)  # A stray case can put the rise a little before its cause.
JUMP_CHANCE = 0.0001  # Strict, because the jump is placed wherever it looks largest.
CHANGE_CHANCE = 0.01
# In log-likelihood. A time that fits within 3.7 of the best is inside the 95% confidence set for a change point.
FIT_MARGIN = 3.7
INVOLVED_WEIGHT = 3.0  # A change to a tool of the problem starts at odds of 20 to 1 over any other.
RIVAL_MARGIN = 1.5
VERDICTS = ("likely", "possible", "unlikely")


class Jump(NamedTuple):
    at: datetime
    before: Share
    after: Share
    fit: float  # The log-likelihood gained by giving each side its own rate. 0 unless the rate rose.

    @property
    def p_value(self) -> float:
        return p_value(self.before, self.after) if self.fit else 1.0


class Suspect(Change, frozen=True):
    timing: str
    verdict: str
    reason: str
    hurt_before: int
    conversations_before: int
    hurt_after: int
    conversations_after: int
    p_value: float


class Course:
    """Conversations in order of time, each hurt by the problem or not."""

    def __init__(self, conversations: pl.DataFrame) -> None:
        self.times = conversations["started_at"]
        self.hurt_rows = conversations["is_hurt"].arg_true()

    def span(self) -> tuple[datetime, datetime]:
        return self.times[0], self.times[-1]

    def _splits(self, rows: Sequence[int] | pl.Series) -> pl.DataFrame:
        """The two sides of a split just before each of these rows."""
        import polars as pl

        def likelihood(count: pl.Expr, total: pl.Expr) -> pl.Expr:
            terms = [(part * (part / total).log()).fill_nan(0) for part in (count, total - count)]
            return terms[0] + terms[1]

        places = pl.Series(rows, dtype=pl.Int64)
        early, row, late, rest = map(pl.col, ("early", "row", "late", "rest"))
        gain = likelihood(early, row) + likelihood(late, rest) - likelihood(early + late, row + rest)
        return (
            pl.DataFrame({"early": self.hurt_rows.cast(pl.Int64).search_sorted(places).cast(pl.Int64), "row": places})
            .with_columns(late=len(self.hurt_rows) - early, rest=len(self.times) - row)
            .with_columns(fit=pl.when(late * row > early * rest).then(gain).otherwise(0.0))
        )

    def at(self, moment: datetime) -> Jump:
        early, row, late, rest, fit = self._splits([self.times.search_sorted(moment, side="left")]).row(0)
        return Jump(moment, Share(early, row), Share(late, rest), fit)

    def jump(self, latest: datetime) -> Jump | None:
        """The clearest rise up to `latest`, if there is one that chance does not explain."""
        if not (allowed := self.times.search_sorted(latest, side="right")):
            return None
        # A rise fits better for each unhurt conversation put before it, so few splits can be the best.
        splits = self._splits([*self.hurt_rows.filter(self.hurt_rows < allowed), allowed - 1])
        best = self.at(self.times[splits["row"][splits["fit"].arg_max() or 0]])
        return best if best.p_value < JUMP_CHANCE else None


def in_order(hurt: pl.DataFrame, spared: pl.DataFrame) -> pl.DataFrame:
    """`started_at` and `is_hurt` of the rows of reach.sql and spared.sql that have a time, the earliest first."""
    import polars as pl

    others, own = (
        rows.select(pl.col("started_at").drop_nulls().sort(), is_hurt=pl.lit(rows is hurt)) for rows in (spared, hurt)
    )
    return others.merge_sorted(own, "started_at")


def trace_rise(conversations: pl.DataFrame, start: datetime, end: datetime) -> tuple[Course, Jump | None]:
    """The rise that led to an incident between two times, from the rows of `in_order`.

    Later days lend weight to a lasting problem and dilute a brief one, so several lengths are tried.
    A rise in the weeks before is preferred to an older one.
    """
    times = conversations["started_at"]
    baseline = times.search_sorted(start - BASELINE, side="left")
    ends = [times.search_sorted(end + extra, side="right") for extra in AFTERMATHS]
    for first in (baseline, 0):
        courses = [Course(conversations[first:last]) for last in ends]
        if rises := [(course, jump) for course in courses if (jump := course.jump(end))]:
            return max(rises, key=lambda rise: rise[1].fit)
    # A long conversation is timed by its first bad call, which can be well before this one.
    recent = conversations[baseline : ends[-1]]
    return Course(recent if recent.height else conversations), None


def _timing(changed_at: datetime, jump: Jump | None, start: datetime) -> str | None:
    """None for a change that is too far from both the rise and the bad call to be a suspect."""
    if jump and jump.at - JUST_BEFORE <= changed_at <= jump.at + JUMP_SLACK:
        moment, name = jump.at, "the rise"
    elif start - JUST_BEFORE <= changed_at <= start:
        moment, name = start, "this call"
    else:
        return None
    gap = abs(moment - changed_at)
    length = counted(gap.days, "day") if gap.days else counted(gap.seconds // 3600, "hour")
    side = "after" if changed_at > moment else "before"
    return f"{'Under an hour' if gap < timedelta(hours=1) else length} {side} {name}"


def rank(
    changes: Sequence[Change], course: Course, jump: Jump | None, start: datetime, tools: Collection[str]
) -> list[Suspect]:
    """The changes in the week before a bad call or its problem's rise. The best fit comes first."""
    weighed = []
    for change in changes:
        if _timing(change.changed_at, jump, start):
            split, is_involved = course.at(change.changed_at), any(tool in tools for tool in change.tool_ids)
            weighed.append((split.fit + INVOLVED_WEIGHT * is_involved, change, split, is_involved))
    weighed.sort(key=lambda entry: (entry[0], entry[1].changed_at), reverse=True)

    suspects = []
    for place, (score, change, split, is_involved) in enumerate(weighed):
        lead = score - weighed[1][0] if place == 0 and len(weighed) > 1 else None
        # Some change always precedes a run of bad luck, so one that touches no tool needs a rise that stands alone.
        rose = split.p_value < CHANGE_CHANCE and (is_involved or jump is not None)
        fits = rose and (jump is None or score >= jump.fit - FIT_MARGIN)
        touches = "It touches a tool of the problem"
        if fits and place == 0 and (lead is None or lead >= RIVAL_MARGIN):
            verdict, reason = (
                "likely",
                f"{touches}, and the rise starts here." if is_involved else "The rise starts here.",
            )
        elif fits and score > weighed[0][0] - RIVAL_MARGIN:
            verdict, reason = "possible", "The rise starts about here, but another change fits as well."
        elif rose and not fits:
            verdict, reason = "possible" if is_involved else "unlikely", "The rise starts at another time."
        elif rose:
            verdict, reason = "possible" if is_involved else "unlikely", "Another change fits better."
        elif is_involved and split.fit:
            verdict, reason = "possible", f"{touches}, but the rise after it could be chance."
        else:
            verdict, reason = "unlikely", "No clear rise follows it."
        timing = _timing(change.changed_at, jump, start)
        suspects.append(Suspect(*astuple(change), timing, verdict, reason, *split.before, *split.after, split.p_value))  # type: ignore[call-arg]
    return sorted(suspects, key=lambda suspect: VERDICTS.index(suspect.verdict))
