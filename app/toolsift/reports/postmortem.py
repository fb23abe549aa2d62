"""The postmortem: its findings as data, and the draft that is written from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from toolsift.reports.document import (
    Aside,
    Badge,
    Block,
    Chart,
    Column,
    Document,
    Item,
    Items,
    Link,
    Paragraph,
    Row,
    Section,
    Stat,
    Stats,
    Table,
    Text,
    Timeline,
    aside,
    badges,
    counts,
)
from toolsift.reports.links import address_of, bounds
from toolsift.reports.printed import recorded, shortened
from toolsift.reports.report import CHANGE, Report, only
from toolsift.wording import compact, dollars, percent
from toolsift_queries.postmortem.causes import Jump
from toolsift_queries.review.wording import NO_CHANGE
from toolsift_queries.window import Coverage, Filters

if TYPE_CHECKING:
    import polars as pl

CAUTION = "Changes are ranked by timing and by the tools that they touch. Prompts and back ends are not watched."
SHARING = "Secrets were masked when the traces were loaded; read the text before you share it."


@dataclass(frozen=True, kw_only=True)
class BadCall:
    title: str  # Of its problem.
    pattern: str  # One of the four, or `failure` for a failed call that no rule explains.
    confidence: str
    problem_id: str
    call_index: int
    started_at: datetime | None
    tool: str
    tool_id: str
    arguments: str | None
    result: str | None
    evidence: str | None
    fix: str | None
    is_recovered: bool | None
    asked: str | None  # The user's last message before it.
    told: str | None  # What the agent then told the user.


@dataclass(frozen=True, kw_only=True)
class Spread:
    """How far the problem reaches in the whole store."""

    conversations: int  # That have it, this one included.
    all_conversations: int  # Of the same agents.
    unrecovered_conversations: int
    unrecovered_conversation_id: str | None  # The latest of those.
    agents: list[str]
    first_at: datetime | None
    last_at: datetime | None
    wasted_tokens: int | None
    wasted_usd: float | None
    by_day: pl.DataFrame  # Columns: day, hurt_conversations, conversations.
    compared_days: tuple[date, date] | None = None  # The days that `jump` and the changes' counts cover.
    jump: Jump | None = None  # Where its rate rose by more than chance: `.at`, and `.before` and `.after` as shares.


@dataclass(frozen=True, kw_only=True)
class Postmortem(Report):
    """Times are in `timezone`. `bad_call` and `spread` are None where nothing went wrong.

    - `timeline`: of the conversation, as `Store.timeline` gives it.
    - `changes`: those just before, the likeliest cause first. Columns: those of `Store.changes`, and timing, verdict
      (`likely`, `possible` or `unlikely`), reason, hurt_before, conversations_before, hurt_after, conversations_after,
      p_value.
    - `problems`: for a time range, all that it holds, the one explained first. Columns: title, pattern, tool_id,
      conversations, expected_conversations (at the rate of the four weeks before), is_raised, problem_id, and
      an example's conversation_id.
    """

    timezone: str
    filters: Filters  # Those that the spread is counted under.
    window: Coverage | None  # None if it started from an id.
    conversation_id: str | None
    timeline: pl.DataFrame
    changes: pl.DataFrame
    problems: pl.DataFrame
    bad_call: BadCall | None = None
    spread: Spread | None = None

    @property
    def title(self) -> str:
        return f"Postmortem draft: {self.bad_call.title}" if self.bad_call else "Postmortem draft"

    @property
    def cause(self) -> dict[str, Any] | None:
        """The row of `changes` that is the likely cause, if one stands out."""
        return next((row for row in self.changes.head(1).iter_rows(named=True) if row["verdict"] == "likely"), None)

    @property
    def headline(self) -> str:
        if not self.spread:
            if self.window and not self.window.calls:
                has_range = self.window.since or self.window.until
                return "This time range holds no tool calls." if has_range else "There are no tool calls to look into."
            where = "this time range" if self.window else f"conversation {self.conversation_id}"
            return f"No mistake and no failure in {where}, as far as its calls could be checked."
        if cause := self.cause:
            seen = f"{_minute(cause['changed_at'])} ({self.timezone})"
            return f"Likely cause: {cause['summary']}, first seen {seen}. {self.spread_sentence}"
        return f"{self.spread_sentence} {self.cause_sentence}"

    @property
    def spread_sentence(self) -> str:
        if not (spread := self.spread):
            return ""
        if spread.conversations == 1:
            return "No other conversation has this problem."
        dates = ""
        if spread.first_at and spread.last_at:
            first, last = _minute(spread.first_at), _minute(spread.last_at)
            dates = f", at {first}" if first == last else f", from {first} to {last}"
        return f"The problem is in {spread.conversations:,} conversations{dates}."

    @property
    def cause_sentence(self) -> str:
        if not self.spread:
            return ""
        if self.spread.first_at is None:
            return "The records have no times, so what changed before it cannot be known."
        if cause := self.cause:
            return (
                f"{cause['summary']}. Before that, {cause['hurt_before']:,} of {cause['conversations_before']:,} "
                f"conversations had the problem; after it, {cause['hurt_after']:,} of {cause['conversations_after']:,}."
            )
        if "possible" in self.changes["verdict"]:
            return "Some changes could explain it, but the traces do not single one out."
        if self.spread.jump:
            return f"The traces show {NO_CHANGE} that fits its rise."
        return "Its rate shows no clear rise, so no change is blamed."

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"changes": self.changes, "problems": self.problems, "timeline": self.timeline}

    def document(self) -> Document:
        notes = (self.window.sentence() if self.window else f"Times are {self.timezone}.", only(self.filters), SHARING)
        call, spread = self.bad_call, self.spread
        opening, sections = [], []
        if call and spread:
            opening = [Stats(list(self._reach(call, spread)))]
            sections = [Section("call", "First bad call", self._bad_call(call))]
            if spread.first_at:
                changes = Section("cause", "Cause" if self.cause else "What changed before", self._changes(spread))
                sections.insert(0 if self.cause else 1, changes)
        if self.timeline.height:
            steps = Timeline(self.timeline, call.call_index if call else None)
            sections.append(Section("timeline", "Timeline", [aside(f"Of {self.conversation_id}."), steps]))
        if self.window and self.problems.height > 1:
            sections.append(
                Section("others", f"Other problems ({self.problems.height - 1:,})", self._others(self.window))
            )
        return Document(self.title, self.headline, notes, opening, sections)

    def _to(self, page: str, **parameters: Any) -> str:
        return address_of(page, **{**self.filters, **parameters})

    def _reach(self, call: BadCall, spread: Spread) -> Iterator[Stat]:
        agents = " by the same agent" + "s" * (len(spread.agents) > 1) if spread.agents else ""
        hurt = self._to("calls", tab="conversations", problem=call.problem_id)
        whole = f"of {spread.all_conversations:,}{agents}{', at any time' if spread.first_at else ''}"
        yield Stat("Conversations hurt", f"{spread.conversations:,}", whole, hurt)
        if call.is_recovered is not None:
            example = spread.unrecovered_conversation_id
            address = example and self._to("postmortem", id=example, problem=call.problem_id)
            yield Stat(
                "Not recovered",
                f"{spread.unrecovered_conversations:,}",
                f"such as {example}" if example else "",
                address,
            )
        if jump := spread.jump:
            yield Stat(
                "Its rate rose", f"{percent(jump.before.rate)} → {percent(jump.after.rate)}", f"at {_minute(jump.at)}"
            )
        if spread.wasted_tokens:
            cost = f"at a cost of {dollars(spread.wasted_usd)}" if spread.wasted_usd else ""
            yield Stat("Tokens wasted", compact(spread.wasted_tokens), cost)

    def _bad_call(self, call: BadCall) -> list[Block]:
        place = self._to("conversation", id=self.conversation_id, call=call.call_index)
        when = f"at {call.started_at:%Y-%m-%d %H:%M:%S} ({self.timezone})" if call.started_at else None
        finding = "No rule finds a mistake of the agent's behind it." if call.pattern == "failure" else call.evidence
        doubt = None if call.confidence == "confirmed" else "This is suspected, not confirmed."
        recovery = {True: "The agent recovered.", False: "The agent did not recover.", None: None}[call.is_recovered]
        facts: list[tuple[str, Text]] = [
            ("User asked", call.asked and shortened(call.asked)),
            ("Arguments", recorded(call.arguments)),
            ("Result", recorded(call.result)),
            ("Finding", (Badge(call.pattern), finding and shortened(finding), doubt, recovery)),
            ("Agent said", shortened(call.told or "(no later message is recorded)")),
            ("Fix", call.fix and shortened(call.fix)),
        ]
        title = Link(f"{call.tool_id}, call {call.call_index} of {self.conversation_id}", place), when
        return [Items([Item(title, facts)])]

    def _changes(self, spread: Spread) -> list[Block]:
        def hurt(when: str) -> Column:
            return Column(
                f"hurt_{when}", cell=lambda row: f"{row[f'hurt_{when}']:,} of {row[f'conversations_{when}']:,}"
            )

        blocks: list[Block] = [Paragraph(self.cause_sentence, "info")] if self.cause else []
        if spread.by_day.height > 1:
            blocks.append(Chart("course", lambda charts: charts.problem_course(spread.by_day, self.changes)))
        if self.changes.is_empty():
            return [*blocks, Paragraph(f"The traces show {NO_CHANGE} in the week before.")]
        seen = Column("changed_at", cell=lambda row: (_minute(row["changed_at"]), Aside(row["timing"])))
        columns = [badges("verdict", "Cause?"), CHANGE, seen, hurt("before"), hurt("after"), Column("reason", "Why")]
        days = spread.compared_days
        counted_in = days and f"Counts are of conversations from {days[0]} to {days[1]}."
        return [*blocks, Table("changes", self.changes, columns, rows=8), aside((counted_in, CAUTION))]

    def _others(self, window: Coverage) -> list[Block]:
        def to(page: str, row: Row, **parameters: Any) -> str:
            return self._to(page, problem=row["problem_id"], **bounds(window), **parameters)

        columns = [
            Column("title", "Problem", lambda row: Link(row["title"], to("postmortem", row))),
            badges("pattern"),
            counts("conversations", None, lambda row: to("calls", row, tab="conversations")),
            Column("expected_conversations", "Expected from the weeks before"),
            Column("is_raised", "Rose"),
            Column("conversation_id", "Example"),
        ]
        return [Table("problems", self.problems.slice(1), columns)]


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
