"""The postmortem: its findings as data, and the draft that is written from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from toolsift.plain_text import format_value
from toolsift.reports.document import (
    TEXT_CHARACTERS,
    Block,
    Chart,
    Code,
    Document,
    Item,
    Items,
    Paragraph,
    Section,
    Table,
    shortened,
)
from toolsift.reports.report import Report, table
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.words import joined
from toolsift_queries.postmortem.causes import Jump
from toolsift_queries.review.wording import NO_CHANGE
from toolsift_queries.window import Coverage

if TYPE_CHECKING:
    import polars as pl

TABLE_ROWS = 8
STEPS_BEFORE, STEPS_AFTER = 15, 20
STEP_CHARACTERS = 200
CAUTION = "Changes are ranked by timing and by the tools that they touch. Prompts and back ends are not watched."
NOT_RECORDED = "(not recorded)"


@dataclass(frozen=True, kw_only=True)
class BadCall:
    title: str  # Of its problem.
    pattern: str  # One of the four, or `error` for a failed call that no rule explains.
    confidence: str
    problem_id: str | None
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
    - `changes`: those just before, the likeliest cause first. Columns: those of `Store.changes`, and verdict (`likely`,
      `possible` or `unlikely`), reason, hurt_before, conversations_before, hurt_after, conversations_after, p_value.
    - `problems`: for a time range, all that it holds, the one explained first. Columns: title, pattern, tool_id,
      conversations, expected_conversations (at the rate of the four weeks before), is_raised, conversation_id.
    """

    timezone: str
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
            return f"No finding and no failed call in {where}, as far as its calls could be checked."
        if cause := self.cause:
            return (
                f"Likely cause: {cause['summary']}, first seen {_minute(cause['changed_at'])}. {self.spread_sentence}"
            )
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
        scope = self.window.sentence() if self.window else f"Times are {self.timezone}."
        note = f"{scope} Secrets were masked when the traces were loaded; read the text before you share it."
        sections = []
        if self.bad_call and self.spread:
            sections += [
                Section("The first bad call", self._bad_call(self.bad_call)),
                Section("How far it spread", self._spread(self.spread)),
            ]
            if self.spread.first_at:
                sections.append(Section("What changed just before", self._changes()))
        if self.timeline.height:
            sections.append(Section(f"Timeline of {self.conversation_id}", self._timeline()))
        if self.problems.height > 1:
            header = {
                "title": "Problem",
                "conversations": "Conversations",
                "expected_conversations": "Expected from the weeks before",
                "conversation_id": "Example",
            }
            others = table(self.problems.slice(1), header, TABLE_ROWS, "see toolsift findings")
            sections.append(Section("Other problems", others))
        return Document(self.title, [Paragraph(self.headline), Paragraph(note, is_aside=True)], sections)

    def _bad_call(self, call: BadCall) -> list[Block]:
        when = f" at {call.started_at:%Y-%m-%d %H:%M:%S}" if call.started_at else ""
        recovery = {True: " The agent recovered.", False: " The agent did not recover.", None: ""}[call.is_recovered]
        doubt = "" if call.confidence == "confirmed" else " This is suspected, not confirmed."
        facts = [
            ("User asked", call.asked and shortened(call.asked)),
            ("Arguments", _code(call.arguments)),
            ("Result", _code(call.result)),
            (
                "Finding",
                f"{shortened(call.evidence)}{doubt}{recovery}"
                if call.evidence
                else "It failed, and no rule blames the agent.",
            ),
            ("Agent said", shortened(call.told or "(no later message is recorded)")),
            ("Fix", call.fix and shortened(call.fix)),
        ]
        return [Items([Item(f"{call.tool}, call {call.call_index} of {self.conversation_id}{when}", facts, True)])]

    def _spread(self, spread: Spread) -> list[Block]:
        agents = f" of {joined(spread.agents)}" if spread.agents else ""
        sentences = [
            f"{spread.conversations:,} of the {counted(spread.all_conversations, 'conversation')}{agents} had it."
        ]
        if spread.unrecovered_conversations:
            latest = spread.unrecovered_conversation_id
            sentences.append(f"The agent did not recover in {spread.unrecovered_conversations:,}, such as {latest}.")
        if spread.wasted_tokens:
            dollars = f" ({format_value('usd', spread.wasted_usd)})" if spread.wasted_usd else ""
            sentences.append(f"It wasted {spread.wasted_tokens:,} tokens{dollars}.")
        if jump := spread.jump:
            sentences.append(
                f"Its rate rose from {jump.before.rate:.1%} to {jump.after.rate:.1%} at {_minute(jump.at)}."
            )
        blocks: list[Block] = [Paragraph(" ".join(sentences))]
        if spread.by_day.height > 1:
            blocks.append(Chart(lambda charts: charts.problem_course(spread.by_day, self.changes)))
        return blocks

    def _changes(self) -> list[Block]:
        import polars as pl

        if self.changes.is_empty():
            return [Paragraph(f"The traces show {NO_CHANGE} in the week before.")]
        rows = self.changes.with_columns(
            summary=pl.concat_str("summary", "detail", separator=". ", ignore_nulls=True),
            before=pl.format("{} of {}", "hurt_before", "conversations_before"),
            after=pl.format("{} of {}", "hurt_after", "conversations_after"),
        )
        header = {
            "changed_at": "First seen",
            "summary": "Change",
            "verdict": "Cause?",
            "before": "Hurt before",
            "after": "Hurt after",
            "reason": "Why",
        }
        days = self.spread and self.spread.compared_days
        caution = (f"Counts are of conversations from {days[0]} to {days[1]}. " if days else "") + CAUTION
        return [
            Paragraph(self.cause_sentence),
            *table(rows, header, TABLE_ROWS, "see --format csv"),
            Paragraph(caution, True),
        ]

    def _timeline(self) -> list[Block]:
        steps = [step for step in self.timeline.iter_rows(named=True) if _is_worth_a_row(step)]
        bad_index = self.bad_call.call_index if self.bad_call else -1
        place = next((index for index, step in enumerate(steps) if step["call_index"] == bad_index), 0)
        first = max(0, min(place - STEPS_BEFORE, len(steps) - STEPS_BEFORE - STEPS_AFTER))
        shown = steps[first : first + STEPS_BEFORE + STEPS_AFTER]
        rows = [_cells(step) for step in shown]
        header = [name for name in ("Time", "Step", "What", "Result", "Finding") if any(row.get(name) for row in rows)]
        marked = [index for index, step in enumerate(shown) if step.get("findings")]
        blocks: list[Block] = [Table(header, [[row.get(name, "") for name in header] for row in rows], (), marked)]
        if len(shown) < len(steps):
            part = f"Steps {first + 1:,} to {first + len(shown):,} of {len(steps):,}."
            blocks.append(Paragraph(f"{part} --format json gives them all, uncut.", is_aside=True))
        return blocks


def _is_worth_a_row(step: Mapping[str, Any]) -> bool:
    if step["kind"] == "request":
        return step["model"] is not None or step["input_tokens"] is not None
    return bool(step["kind"] != "system")


def _cells(step: Mapping[str, Any]) -> dict[str, str]:
    cells = {"Time": f"{step['started_at']:%H:%M:%S}" if step["started_at"] else ""}
    if step["kind"] == "request":
        tokens = step["input_tokens"] and f"{step['input_tokens']:,} tokens in"
        return cells | {"Step": "Request", "What": ", ".join(filter(None, (step["model"], tokens)))}
    if step["kind"] != "call":
        text = shortened(step["text"] or NOT_RECORDED, STEP_CHARACTERS)
        return cells | {"Step": "User" if step["kind"] == "user" else "Agent", "What": text}
    found = sorted({finding["pattern"].replace("no_op", "no-op").replace("_", " ") for finding in step["findings"]})
    return cells | {
        "Step": f"Call {step['call_index']}: {shortened(step['tool'], STEP_CHARACTERS)}",
        "What": _code(step["arguments"], STEP_CHARACTERS),
        "Result": _code(step["result"], STEP_CHARACTERS),
        "Finding": joined(found) or ("failed" if step["outcome"] == "error" else ""),
    }


def _code(text: str | None, characters: int = TEXT_CHARACTERS) -> str:
    if text is None:
        return NOT_RECORDED
    return Code(shortened(text, characters)) if text.strip() else "(empty)"


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
