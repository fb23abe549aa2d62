"""The weekly review: its findings as data, and their wording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

from toolsift.reports.document import (
    Aside,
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
    Table,
    Text,
    aside,
    badges,
    counts,
)
from toolsift.reports.follow_up import follow_up_blocks
from toolsift.reports.links import address_of
from toolsift.reports.printed import shortened
from toolsift.reports.problems import outcome_blocks, problems_sentence, unchecked_sentence
from toolsift.reports.report import CHANGE, Report, only
from toolsift.wording import signed
from toolsift_ingest.wording import counted, listed
from toolsift_queries.review.wording import NO_CHANGE
from toolsift_queries.window import Coverage, Filters

if TYPE_CHECKING:
    import polars as pl

    from toolsift.api.spend_totals import SpendTotals

MOVED = ("new", "worse", "fixed", "better")
FEW_CONVERSATIONS = 10
# Where each kind of saving is acted on, if not in the plan.
NEXT_PAGES = {"delete": ("Decide", "decide"), "turn off": ("Decide", "decide"), "merge": ("See the drafts", "collapse")}
METHOD = (
    "A trend is named only where the share of conversations hurt moved by more than chance explains "
    "(Fisher's exact test, with false discoveries held to 5%)."
)


@dataclass(frozen=True, kw_only=True)
class Review(Report):
    """Times are in the review's time zone. Whatever ends in `_before` is None when there is nothing to compare with.

    - `actions`: up to five things to do first. Columns: kind (`outage`, a pattern, `oversized`, `turn off` or a kind
      of plan step), title, evidence, fix, saving, tool_ids, is_regression, and for an outage or a problem its
      problem_id, conversation_id, example and also (its tool's other problems).
    - `problems`: one row per problem that `problems()` gives for either period. Columns: title, trend (`new`,
      `worse`, `fixed`, `better`, `less seen`, `no clear change` or `not compared`), conversations,
      conversations_before, p_value, related_change, unrecovered_conversations, findings, calls, wasted_tokens,
      wasted_usd, first_at, is_first_seen, pattern, description, cause, kind, confidence, tool_id, action, parameter,
      intended_tool_id, problem_id, and of one example its conversation_id, call_index, evidence and fix.
    - `problem_outcomes` and `tool_outcomes`: as the store's `outcomes` gives them.
    - `spend_movers`: parts that add up to the change in spend. Columns: cause, before, now, change_tokens, change_usd.
    - `tool_movers`: columns tool_id, calls, tokens, calls_before, tokens_before, and change_tokens, which leaves out
      what a change in the number of requests explains.
    - `changes`, `rates`, `plan`, `decisions`, `removed_calls`: as the store's methods of those names give them.
    - `rates_by_day` and `spend_by_day`: four weeks of each, for charts. The first has rows for `failure` too.
    """

    first_day: date | None  # None where the records have no times.
    last_day: date | None
    is_week: bool
    is_complete: bool
    other_weeks: int  # That hold data.
    filters: Filters  # With the period as its window.
    filters_before: Filters | None
    coverage: Coverage
    coverage_before: Coverage | None
    conversations: int  # That made a call.
    conversations_before: int | None
    actions: pl.DataFrame
    problems: pl.DataFrame
    problem_outcomes: pl.DataFrame
    tool_outcomes: pl.DataFrame
    rates: pl.DataFrame
    rates_by_day: pl.DataFrame
    changes: pl.DataFrame
    spend: SpendTotals
    spend_before: SpendTotals | None
    spend_movers: pl.DataFrame
    tool_movers: pl.DataFrame
    spend_by_day: pl.DataFrame
    plan: pl.DataFrame
    decisions: pl.DataFrame
    removed_calls: pl.DataFrame

    @property
    def title(self) -> str:
        return f"Tool review, {self.first_day} to {self.last_day}" if self.first_day else "Tool review"

    @property
    def headline(self) -> str:
        if not self.coverage.calls:
            return "No tool calls to review in this period." if self.first_day else "No tool calls to review."
        sentence = problems_sentence(self.problems.filter(self.problems["conversations"] > 0), self.rates)
        if down := self.actions.filter(kind="outage")["tool_ids"].explode().drop_nulls().to_list():
            sentence = f"{listed(down, 3)} had an outage. {sentence}"
        if self.coverage_before is None:
            return sentence
        trends = self.problems["trend"].to_list()
        moved = [f"{trends.count(trend)} {trend}" for trend in MOVED if trend in trends]
        otherwise = "too little data to compare" if "not compared" in trends else "no clear change"
        return f"{sentence} Against the {self._noun} before: {listed(moved) or otherwise}."

    @property
    def notes(self) -> list[str]:
        """What was observed, and what limits the review."""
        notes = [self.coverage.sentence(), only(self.filters)]
        if self.first_day is None and self.coverage.calls:
            notes.append("Without times there are no weeks to compare, so this covers everything.")
        elif self.coverage.calls and self.coverage_before is None:
            notes.append(f"The {self._noun} before holds no tool calls, so nothing is compared.")
        if self.is_week and not self.is_complete and self.coverage.calls:
            notes.append("The data does not cover this week whole.")
        if self.other_weeks and self.conversations < FEW_CONVERSATIONS:
            weeks = counted(self.other_weeks, "other week")
            notes.append(f"For more to go on, choose a longer period or another week. The store has {weeks}.")
        # A span of hours touches one day more or less by its edges alone.
        slack = 0 if self.is_week else 1
        if self.coverage_before and abs(self.coverage_before.observed_days - self.coverage.observed_days) > slack:
            days = counted(self.coverage_before.observed_days, "day")
            notes.append(f"The {self._noun} before has {days} with data, so compare its shares and not its totals.")
        return [note for note in (*notes, unchecked_sentence(self.rates)) if note]

    @property
    def spend_sentence(self) -> str:
        now, before = self.spend, self.spend_before
        if not before or not before.request_tokens or not now.request_tokens:
            return now.sentence()
        tokens = f"{now.request_tokens / before.request_tokens - 1:+.1%} in tokens"
        if now.request_usd and before.request_usd and not (now.is_partial or before.is_partial):
            tokens += f" and {now.request_usd / before.request_usd - 1:+.1%} in dollars"
        return f"{now.sentence()} Against the {self._noun} before, spend moved {tokens}."

    def tables(self) -> dict[str, pl.DataFrame]:
        names = ("actions", "problems", "problem_outcomes", "tool_outcomes", "changes", "spend_movers", "tool_movers")
        return {name: getattr(self, name) for name in (*names, "decisions", "removed_calls")}

    def document(self) -> Document:
        has_data = bool(self.coverage.calls or self.coverage.requests)
        sections = [
            Section("first", "Do first", self._actions()),
            Section("problems", "Problems", self._problems() if has_data else []),
            Section("outcomes", "Outcomes", outcome_blocks(self.problem_outcomes, self.tool_outcomes, self.filters)),
            Section("changes", "What changed", self._changes() if has_data and self.first_day else []),
            Section("spend", "Spend", self._spend() if has_data else []),
            Section("decisions", "Earlier decisions", follow_up_blocks(self.decisions, self.removed_calls)),
        ]
        notes = " ".join(self.notes)
        return Document(self.title, self.headline, notes, [], [section for section in sections if section.blocks])

    @property
    def _noun(self) -> str:
        return "week" if self.is_week else "period"

    def _to(self, page: str, **parameters: Any) -> str:
        """With the review's period and filters."""
        return address_of(page, **{**self.filters, **parameters})

    def _actions(self) -> list[Block]:
        if self.actions.is_empty():
            return [Paragraph("Nothing stands out: no repeated problem, and no saving worth the work.")]
        return [Items([self._action(row) for row in self.actions.iter_rows(named=True)])]

    def _action(self, row: Row) -> Item:
        if row["problem_id"]:
            match = {"failure": row["failure_ids"]} if row["failure_ids"] else {"problem": row["problem_id"]}
            links = [Link("An example", self._example(row)), Link("Its calls", self._to("calls", **match))]
        elif row["cap_tokens"]:
            largest = self._to("calls", tool=row["tool_ids"][0], over=row["cap_tokens"], order="largest")
            links = [Link("Its calls", largest)]
        else:
            title, page = NEXT_PAGES.get(row["kind"], ("Open the plan", "plan"))
            links = [Link(title, self._to(page, since=None, until=None))]
        facts = [
            ("Evidence", row["evidence"]),
            ("Example", row["example"] and (shortened(row["example"]), Aside(f"In {row['conversation_id']}"))),
            ("Fix", row["fix"] and shortened(row["fix"])),
            ("Saving", row["saving"]),
            ("Also", row["also"]),
        ]
        return Item(row["title"], facts, links)

    def _example(self, row: Row) -> str:
        """An outage's first failure may be no problem of its own: where agents retried, it is part of a thrash."""
        problem = row["problem_id"] if row["problem_id"] in self.problems["problem_id"] else None
        return address_of(
            "postmortem", id=row["conversation_id"], problem=problem, timezone=self.filters.get("timezone")
        )

    def _problems(self) -> list[Block]:
        if self.problems.is_empty():
            return [Paragraph(problems_sentence(self.problems, self.rates))]

        def title(row: Row) -> Text:
            is_related = row["related_change"] and row["trend"] in MOVED
            change = f"In the same {self._noun}: {row['related_change']}." if is_related else None
            return Link(row["title"], self._example(row)), Aside((f"{row['description']}.", change))

        def hurt(filters: Filters | None) -> Callable[[Row], str]:
            return lambda row: address_of("calls", tab="conversations", problem=row["problem_id"], **(filters or {}))

        is_compared = self.coverage_before is not None
        columns = [
            Column("title", "Problem", title),
            badges("pattern"),
            *([badges("trend")] if is_compared else []),
            counts(
                "conversations_before", f"Hurt before, of {self.conversations_before or 0:,}", hurt(self.filters_before)
            ),
            counts("conversations", f"Hurt, of {self.conversations:,}", hurt(self.filters)),
            Column("unrecovered_conversations", "Not recovered"),
            Column("wasted_tokens"),
        ]
        by_day = self._to("calls", pattern="any_problem")
        chart: list[Block] = [
            Chart("review", lambda charts: charts.findings_by_day(self.rates_by_day), by_day),
            aside("The chart ends with this week, and goes back as much as three more." if self.is_week else None),
        ]
        return [
            *(chart if self.rates_by_day["findings"].sum() else []),
            Table("problems", self.problems, columns),
            aside(("The table counts conversations.", METHOD if is_compared else None)),
        ]

    def _changes(self) -> list[Block]:
        if self.changes.is_empty():
            return [Paragraph(f"The traces show {NO_CHANGE}.")]
        return [Table("changes", self.changes, [Column("changed_at"), CHANGE, Column("agents")])]

    def _spend(self) -> list[Block]:
        blocks: list[Block] = [Paragraph((self.spend_sentence, Aside(tuple(self.spend.caveats()))))]
        if self.spend_by_day["day"].count():
            blocks.append(Chart("spend", lambda charts: charts.spend_by_day(self.spend_by_day)))
        tokens = Column("change_tokens", "Change in tokens", lambda row: signed("tokens", row["change_tokens"]))
        dollars = Column("change_usd", "Change in dollars", lambda row: signed("usd", row["change_usd"]))
        causes = [Column("cause", "What moved it"), Column("before"), Column("now"), tokens, dollars]
        tools = [
            Column("tool_id", "Tools that moved most"),
            Column("calls_before"),
            counts("calls", "Calls now", lambda row: self._to("calls", tool=row["tool_id"])),
            replace(tokens, title="Change in tokens, at equal traffic"),
        ]
        blocks += [
            Table("movers", self.spend_movers, causes),
            Table("tool_movers", self.tool_movers.filter(self.tool_movers["change_tokens"] != 0), tools, rows=5),
        ]
        if saved := self.plan["tokens_saved"].sum():
            menu = self.plan["tokens_before"][0]
            plan = Link("The whole plan", self._to("plan", since=None, until=None))
            sentence = f"would cut definitions from {menu:,} tokens a request to {menu - saved:,}."
            blocks += [Paragraph((plan, sentence)), Chart("plan", lambda charts: charts.plan_waterfall(self.plan))]
        return blocks
