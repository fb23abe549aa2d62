"""The four patterns of misuse: the problems to fix, which tools get confused, and how often."""

from typing import Any

import polars as pl

from toolsift import charts
from toolsift.charts.style import title_of
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import chosen, here, link
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import anchor, badge, card, fields, html, joined, name, small, tool_link
from toolsift.dashboard.tables import CONVERSATION, Column, Row, calls_of_tool
from toolsift.dashboard.view import View
from toolsift.dashboard.wording import percent
from toolsift_ingest.wording import counted

NEWEST_FINDINGS = 1_000


def _problem_address(row: Row) -> str:
    return link("findings", problem=row["problem_id"])


def _subject(row: Row) -> Any:
    detail = [
        row["action"] and html("action {}", name(row["action"])),
        row["parameter"] and html("parameter {}", name(row["parameter"])),
        row["intended_tool_id"] and html("for {}", tool_link(row["intended_tool_id"])),
    ]
    return html("{}{}", tool_link(row["tool_id"]), small(joined(detail, ", ")))


def _kind(row: Row) -> Any:
    doubt = ", suspected" if row["confidence"] == "suspected" else ""
    return html("{}{}", badge(row["pattern"]), small(f"{title_of(row['rule'])}{doubt}"))


def _advice(row: Row) -> Any:
    return html("{}{}", row["fix"], small(f"For example: {row['evidence']}"))


PROBLEM_COLUMNS: list[str | Column] = [
    Column("pattern", draw=_kind),
    Column("tool_id", draw=_subject),
    Column("fix", draw=_advice, is_long=True),
    Column("conversations", to=_problem_address),
    Column("wasted_tokens", to=_problem_address),
    Column("last_at", to=_problem_address, draw=lambda row: f"{row['last_at']:%Y-%m-%d}" if row["last_at"] else None),
]
CONFUSION_COLUMNS: list[str | Column] = [
    Column("tool_id", "Called"),
    "intended_tool_id",
    Column("findings", to=lambda row: link("calls", tool=row["tool_id"], intended=row["intended_tool_id"])),
    "conversations",
    "recovered",
    "wasted_tokens",
    "wasted_usd",
]


def rate_stats(rates: pl.DataFrame, **parameters: str) -> None:
    """One figure per pattern, with its denominator."""

    def stat(row: Row) -> Stat:
        unit = "write" if row["pattern"] == "silent_no_op" else "call"
        unchecked = row["calls_not_checked"]
        if row["rate"] is not None:
            detail = f"{percent(row['rate'])} of {counted(row['calls_checked'], unit)}"
            detail += f"; {unchecked:,} not checked" if unchecked else ""
        else:
            detail = f"{counted(unchecked, unit)} not checked" if unchecked else f"No {unit}s to check"
        if row["findings"]:
            address = link("calls", pattern=row["pattern"], **parameters)
            return Stat(title_of(row["pattern"]), f"{row['findings']:,}", detail, address)
        return Stat(
            title_of(row["pattern"]),
            "–" if row["rate"] is None else "0",
            detail,
            link("sources") if unchecked else None,
        )

    layout.stats(*map(stat, rates.iter_rows(named=True)))


def no_mistakes(rates: pl.DataFrame) -> str:
    if not rates["calls_checked"].sum():
        return "No call could be checked for mistakes."
    return f"No mistake was found{' in the calls that could be checked' if rates['calls_not_checked'].sum() else ''}."


def show(view: View) -> None:
    if problem_id := chosen("problem"):
        _one_problem(view, problem_id)
        return
    rates = view.ask(view.store.rates)
    findings = int(rates["findings"].sum())
    if findings:
        commonest = rates.sort("findings", descending=True, maintain_order=True).row(0, named=True)
        sentence = (
            f"{counted(findings, 'mistake')} wasted {rates['wasted_tokens'].sum():,} tokens. "
            f"The commonest is {title_of(commonest['pattern']).lower()}, with {commonest['findings']:,}."
        )
    else:
        sentence = no_mistakes(rates)
    layout.answer(sentence, view.coverage.sentence())
    rate_stats(rates)
    tabs = {
        "problems": ("Problems", _problems),
        "confusions": ("Confused tools", _confusions),
        "rates": ("Rates", _rates),
        "blind": ("Blind writes", _blind_writes),
        "muted": ("Muted", _muted),
    }
    tabs[layout.tabs({key: title for key, (title, _) in tabs.items()})][1](view)


def _problems(view: View) -> None:
    problems = view.ask_local(view.store.problems)
    if problems.is_empty():
        layout.empty("No problems", anchor("See what these traces let toolsift check", link("sources")))
        return
    worst = problems.head(10)
    layout.chart(charts.worst_problems(worst), "problems", rows_to=map(_problem_address, worst.iter_rows(named=True)))
    tables.table("problems", problems, PROBLEM_COLUMNS, rows=15)


def _confusions(view: View) -> None:
    confusions = view.ask(view.store.confusions)
    if confusions.is_empty():
        layout.empty("No confused tools", "No trace shows one tool called where another was needed.")
        return
    layout.chart(charts.confusion_heatmap(confusions), "confusions")
    tables.table("confusions", confusions, CONFUSION_COLUMNS)


def _rates(view: View) -> None:
    by_day = view.ask(view.store.rates_by_day)
    if by_day["findings"].sum():
        layout.chart(charts.findings_by_day(by_day), "rates", days_to=link("calls", pattern="any"))
    findings = Column("findings", to=lambda row: link("calls", pattern=row["pattern"]))
    columns = [
        "calls_checked",
        "rate",
        "calls_not_checked",
        "conversations",
        "recovered",
        "wasted_tokens",
        "wasted_usd",
    ]
    tables.table("rates", view.ask(view.store.rates), ["pattern", findings, *columns])


def _blind_writes(view: View) -> None:
    writes = view.ask(view.store.blind_writes)
    if writes.is_empty():
        layout.empty("No blind writes", "No write was seen whose results could never show a no-op.")
        return
    layout.put(small("These writes answer the same way whether or not they changed anything, so a no-op cannot show."))
    tables.table("blind_writes", writes, ["tool_id", "action", calls_of_tool("calls"), "result", "fix"])


def _muted(view: View) -> None:
    muted = view.ask_local(view.store.muted_problems)
    if muted.is_empty():
        layout.empty("Nothing is muted", "Mute a problem, with a reason, in toolsift.toml. docs/patterns.md shows how.")
        return
    tables.table("muted", muted, [*PROBLEM_COLUMNS[:2], "reason", "conversations", "findings", "wasted_tokens"])


def _one_problem(view: View, problem_id: str) -> None:
    layout.put(anchor("← All problems", link("findings")))
    matching = view.ask_local(view.store.problems).filter(pl.col("problem_id") == problem_id)
    if matching.is_empty():
        layout.empty("This problem has no findings here", anchor("Look at all time", here(since=None, until=None)))
        return
    problem = matching.row(0, named=True)
    sentence = html(
        "{} {} hurt {}. The agent recovered from {:,} of {}.",
        badge(problem["pattern"]),
        tool_link(problem["tool_id"]),
        counted(problem["conversations"], "conversation"),
        problem["recovered"],
        anchor(counted(problem["findings"], "finding"), link("calls", problem=problem_id)),
    )
    layout.answer(sentence, view.coverage.sentence())
    facts = {
        "Fix": problem["fix"],
        "Should have been": problem["intended_tool_id"] and tool_link(problem["intended_tool_id"]),
        "Parameter": problem["parameter"] and name(problem["parameter"]),
        "Rule": name(problem["rule"]),
        "Problem id": name(problem_id),
    }
    layout.put(card(fields(facts)))
    trend = view.ask(view.store.call_trend, problem=problem_id)
    if trend["day"].n_unique() > 1:
        layout.chart(
            charts.calls_by_day(trend).update_layout(height=220), "problem", days_to=link("calls", problem=problem_id)
        )
    if problem["findings"] > NEWEST_FINDINGS:
        layout.put(small(f"The newest {NEWEST_FINDINGS:,} findings."))
    findings = view.ask_local(view.store.findings, problem=problem_id, limit=NEWEST_FINDINGS)
    tables.table("findings", findings, [CONVERSATION, "started_at", "evidence", "is_recovered", "wasted_tokens"])
