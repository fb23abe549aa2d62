"""The weekly review: its findings as data, and their wording."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from toolsift.reports.document import Block, Chart, Document, Item, Items, Paragraph, Section, shortened
from toolsift.reports.report import Report, table
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.words import joined
from toolsift_queries.review.wording import NO_CHANGE
from toolsift_queries.window import LABELS, Coverage, Filters

if TYPE_CHECKING:
    import polars as pl

    from toolsift.api.spend_totals import SpendTotals

MOVED = ("new", "worse", "fixed", "better")
TABLE_ROWS = 12
UNCHECKED_SHARE = 0.5
FEW_CONVERSATIONS = 10
PATTERN_NOUNS = {
    "wrong_tool": "the wrong tool",
    "bad_argument": "bad arguments",
    "thrash": "thrash",
    "silent_no_op": "silent no-ops",
}
METHOD = (
    "A trend is named only where the share of conversations hurt moved by more than chance explains "
    "(Fisher's exact test, with false discoveries held to 5%)."
)


@dataclass(frozen=True, kw_only=True)
class Review(Report):
    """Times are in the review's time zone. Whatever ends in `_before` is None when there is nothing to compare with.

    - `actions`: up to five things to do first. Columns: kind (a pattern, or a kind of plan step), title, evidence,
      fix, saving, tool_ids, is_regression, and for a problem its problem_id, conversation_id and example.
    - `problems`: one row per problem of either period, whichever rules caught it. Columns: title, trend (`new`,
      `worse`, `fixed`, `better`, `less seen`, `no clear change` or `not compared`), conversations,
      conversations_before, p_value, related_change, unrecovered_conversations, findings, wasted_tokens, wasted_usd,
      first_at, is_first_seen, pattern, confidence, tool_id, action, parameter, intended_tool_id, problem_ids, and of
      one example its problem_id, conversation_id, call_index, evidence and fix.
    - `spend_movers`: parts that add up to the change in spend. Columns: cause, before, now, change_tokens, change_usd.
    - `tool_movers`: columns tool_id, calls, tokens, calls_before, tokens_before, and change_tokens, which leaves out
      what a change in the number of requests explains.
    - `changes`, `rates`, `plan`, `decisions`, `removed_calls`: as the store's methods of those names give them.
    - `rates_by_day` and `spend_by_day`: four weeks of each, for charts.
    """

    first_day: date | None  # None where the records have no times.
    last_day: date | None
    is_week: bool
    is_complete: bool
    other_weeks: int  # That hold data.
    filters: Filters
    coverage: Coverage
    coverage_before: Coverage | None
    conversations: int  # That made a call.
    conversations_before: int | None
    actions: pl.DataFrame
    problems: pl.DataFrame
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
        live = self.problems.filter(self.problems["conversations"] > 0).height
        if live:
            sentence = f"{counted(live, 'problem')} in {counted(self.conversations, 'conversation')}."
        elif self.rates["calls_checked"].sum():
            sentence = f"No problems found in {counted(self.conversations, 'conversation')}."
        else:
            return f"None of the {counted(self.coverage.calls, 'call')} could be checked for problems."
        if self.coverage_before is None:
            return sentence
        trends = self.problems["trend"].to_list()
        moved = [f"{trends.count(trend)} {trend}" for trend in MOVED if trend in trends]
        return f"{sentence} Against the {self._noun} before: {joined(moved) or 'no clear change'}."

    @property
    def notes(self) -> list[str]:
        """What was observed, and what limits the review."""
        notes = [self.coverage.sentence()]
        if labels := [
            f"{name.replace('_', ' ')} {value}" for name, value in self.filters.items() if name in LABELS and value
        ]:
            notes.append(f"Only {joined(labels)}.")
        if self.first_day is None and self.coverage.calls:
            notes.append("Without times there are no weeks to compare, so this covers everything.")
        elif self.coverage.calls and self.coverage_before is None:
            notes.append(f"The {self._noun} before holds no data, so nothing is compared.")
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
        checked, unchecked = self.rates["calls_checked"], self.rates["calls_not_checked"]
        if blind := self.rates.filter(unchecked > UNCHECKED_SHARE * (checked + unchecked))["pattern"].to_list():
            patterns = joined([PATTERN_NOUNS[pattern] for pattern in blind])
            notes.append(f"Most calls could not be checked for {patterns}: see toolsift doctor.")
        return notes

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
        names = ("actions", "problems", "changes", "spend_movers", "tool_movers", "decisions", "removed_calls")
        return {name: getattr(self, name) for name in names}

    def document(self) -> Document:
        opening = [Paragraph(self.headline), Paragraph(" ".join(self.notes), is_aside=True)]
        sections = [Section("Do first", self._actions())] if self.actions.height else []
        if self.coverage.calls or self.coverage.requests:
            sections.append(Section("Problems", self._problems()))
            if self.first_day:
                sections.append(Section("What changed", self._changes()))
            sections.append(Section("Spend", self._spend()))
        sections.append(Section("Earlier decisions", self._decisions()))
        return Document(self.title, opening, sections)

    @property
    def _noun(self) -> str:
        return "week" if self.is_week else "period"

    def _actions(self) -> list[Block]:
        items = [
            Item(
                row["title"],
                [
                    ("Evidence", row["evidence"]),
                    ("Example", row["example"] and f"{shortened(row['example'])} ({row['conversation_id']})"),
                    ("Fix", shortened(row["fix"])),
                    ("Saving", row["saving"]),
                ],
                row["is_regression"],
            )
            for row in self.actions.iter_rows(named=True)
        ]
        return [Items(items)]

    def _problems(self) -> list[Block]:
        if self.problems.is_empty():
            return [Paragraph("None found in the calls that could be checked.")]
        is_compared = self.coverage_before is not None
        header = {
            "title": "Problem",
            **({"trend": "Trend"} if is_compared else {}),
            "conversations_before": f"Hurt before (of {self.conversations_before or 0:,})",
            "conversations": f"Hurt{' now' * is_compared} (of {self.conversations:,})",
            "unrecovered_conversations": "Not recovered",
            "wasted_tokens": "Tokens wasted",
        }
        moved = self.problems.filter(self.problems["trend"].is_in(MOVED)).head(TABLE_ROWS)
        blocks: list[Block] = [
            Paragraph(
                f"{row['trend'].capitalize()}: {row['title']}, from {row['conversations_before']:,} conversations to "
                f"{row['conversations']:,}." + (f" In the same {self._noun}: {change}." if change else "")
            )
            for row in moved.iter_rows(named=True)
            for change in [row["related_change"]]
        ]
        if self.rates_by_day["findings"].sum():
            blocks.append(Chart(lambda charts: charts.findings_by_day(self.rates_by_day)))
        blocks += table(self.problems, header, TABLE_ROWS, "see toolsift findings")
        return [
            *blocks,
            Paragraph(f"Counts are of conversations. {METHOD if is_compared else ''}".strip(), is_aside=True),
        ]

    def _changes(self) -> list[Block]:
        if self.changes.is_empty():
            return [Paragraph(f"The traces show {NO_CHANGE}.")]
        header = {"changed_at": "First seen", "summary": "Change", "detail": "Detail", "agents": "Agents"}
        return [*table(self.changes, header, TABLE_ROWS, "see --format csv")]

    def _spend(self) -> list[Block]:
        blocks: list[Block] = [Paragraph(self.spend_sentence)]
        if self.spend_by_day["day"].drop_nulls().len():
            blocks.append(Chart(lambda charts: charts.spend_by_day(self.spend_by_day)))
        header = {
            "cause": "What moved it",
            "before": "Before",
            "now": "Now",
            "change_tokens": "Tokens",
            "change_usd": "Dollars",
        }
        blocks += table(self.spend_movers, header, TABLE_ROWS, "")
        header = {
            "tool_id": "Tools that moved most",
            "calls_before": "Calls before",
            "calls": "Calls now",
            "change_tokens": "Tokens, at equal traffic",
        }
        blocks += table(self.tool_movers.filter(self.tool_movers["change_tokens"] != 0).head(5), header, 5, "")
        if saved := self.plan["tokens_saved"].sum():
            menu = self.plan["tokens_before"][0]
            sentence = f"The whole plan would cut definitions from {menu:,} tokens a request to {menu - saved:,}."
            blocks += [Paragraph(sentence), Chart(lambda charts: charts.plan_waterfall(self.plan))]
        if caveats := self.spend.caveats():
            blocks.append(Paragraph(" ".join(caveats), is_aside=True))
        return blocks

    def _decisions(self) -> list[Block]:
        import polars as pl

        blocks: list[Block] = [Paragraph(f"Warning: {text}") for text in self.removed_calls["warning"].head(TABLE_ROWS)]
        if self.decisions.is_empty():
            return [*blocks, Paragraph("None is recorded. toolsift decide lists the candidates.")]
        due = pl.when("is_due").then(pl.lit("Due for another look."))
        rows = self.decisions.with_columns(note=pl.concat_str("note", "warning", due, separator=" ", ignore_nulls=True))
        header = {
            "tool_id": "Tool",
            "choice": "Decision",
            "decided_on": "On",
            "status": "Status",
            "predicted_tokens": "Predicted",
            "realised_tokens": "Realised",
            "saved_usd": "Saved so far",
            "note": "Note",
        }
        blocks += table(rows, header, 2 * TABLE_ROWS, "see toolsift decide --follow-up")
        return [
            *blocks,
            Paragraph("As of the newest data. Predicted and realised are tokens a request.", is_aside=True),
        ]
