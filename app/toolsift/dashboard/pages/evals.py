"""The scores of eval runs, alone or side by side, and the cases that the traces would give."""

import polars as pl
import streamlit as st

from toolsift.charts.evals import eval_outcomes
from toolsift.dashboard import layout, tables
from toolsift.dashboard.address import chosen, here, select
from toolsift.dashboard.layout import Stat
from toolsift.dashboard.markup import glimpse, html, name, small, with_code
from toolsift.dashboard.tables import CONVERSATION, Column
from toolsift.dashboard.view import View
from toolsift.evals.files import to_lines
from toolsift.evals.runs import RUNS_FOLDER
from toolsift.evals.scoring import Score, compare, score
from toolsift.evals.summary import figures, side_by_side
from toolsift.plain_text import for_shell
from toolsift_ingest.wording import counted

MESSAGE = Column("message", "The user said", is_long=True)
OUTCOMES = {"wrong": "Wrong tool", "arguments": "Faulty arguments", "error": "No answer", "right": "Right tool"}


def _tool(column: str, title: str) -> Column:
    return Column(column, title, draw=lambda row: row[column] and name(row[column]))


EXPECTED, PICKED = _tool("expected", "Expected"), _tool("picked", "Picked")
ANSWER = Column(
    "arguments",
    "Arguments and problems",
    draw=lambda row: html("{}{}", glimpse(row["arguments"]), small(row["problem"])),
    is_kept=True,
)


def show(view: View) -> None:
    runs = {path.stem: path for path in view.store.eval_runs()}
    if not runs or layout.tabs({"runs": "Scores", "cases": "Cases from the traces"}) == "cases":
        _cases(view)
        return
    with st.container(horizontal=True):
        current = select("Run", "run", list(runs), placeholder="The newest", width=320) or next(iter(runs))
        earlier = select(
            "Compare with", "before", [run for run in runs if run != current], placeholder="None", width=320
        )
    # The URL picks among the files that are there. It never names a path.
    if missing := [run for run in (current, earlier) if run and run not in runs]:
        layout.empty("No such run", html("{} is not in {}.", name(missing[0]), RUNS_FOLDER))
        return
    result = score(runs[current])
    layout.answer(result.sentence(), f"{current}: {result.run.model}, {counted(len(result.run.tools), 'tool')}.")
    targets = ["wrong", "arguments", "arguments", "error"]
    layout.stats(
        *(
            Stat(title, value, basis, here(outcome=outcome, expected=None, picked=None, only="cases"))
            for (title, (value, basis)), outcome in zip(figures(result).items(), targets, strict=True)
        )
    )
    if chosen("only") != "cases":
        if earlier:
            _comparison(score(runs[earlier]), result)
        else:
            layout.chart(eval_outcomes(result.by_tool()), "evals")
        _confusions(result)
    _answers(result)


def _comparison(before: Score, after: Score) -> None:
    comparison = compare(before, after)
    layout.section("Side by side", comparison.sentence())
    rows = pl.DataFrame(side_by_side([before, after]), ["measure", "before", "after"], orient="row")
    tables.grid(rows, [Column("measure", ""), Column("before", before.run.name), Column("after", after.run.name)])
    if comparison.changes.height:
        changes = comparison.changes.rename({"change": "status"})
        columns = [Column("status", "Change"), MESSAGE, EXPECTED, _tool("picked_before", "Picked before"), PICKED]
        tables.table("changes", changes, columns, rows=10)


def _confusions(result: Score) -> None:
    pairs = result.confusions()
    if pairs.height:
        layout.section("Confusion pairs", "Each is a pair of descriptions to tell apart, or of tools to merge.")
        cases = Column(
            "cases", to=lambda row: here(outcome="wrong", expected=row["expected"], picked=row["picked"], only="cases")
        )
        tables.table("confusions", pairs, [EXPECTED, PICKED, cases, Column("example", is_long=True)], rows=10)


def _answers(result: Score) -> None:
    back = html('<a href="{}">Back to the whole run</a>', here(outcome=None, expected=None, picked=None, only=None))
    layout.section("Cases", back if chosen("only") else None)
    rows = result.cases.sort(pl.col("outcome") == "right", pl.col("problem").is_null(), maintain_order=True)
    with st.container(horizontal=True):
        if outcome := select("Outcome", "outcome", list(OUTCOMES), titles=OUTCOMES):
            is_faulty = ~pl.col("is_valid") | ~pl.col("has_key_arguments")
            rows = rows.filter(is_faulty if outcome == "arguments" else pl.col("outcome") == outcome)
        for column in ("expected", "picked"):
            options = result.cases[column].drop_nulls().unique().sort().to_list()
            if value := select(column.capitalize(), column, options, width=260):
                rows = rows.filter(pl.col(column) == value)
    if rows.is_empty():
        layout.empty("No case matches")
    else:
        tables.table("answers", rows, ["outcome", MESSAGE, EXPECTED, PICKED, ANSWER, CONVERSATION], rows=15)


def _cases(view: View) -> None:
    cases = view.ask_unfiltered(view.store.eval_cases)
    if not cases:
        layout.answer("These traces give no eval case.")
        layout.empty("Nothing to show", "A case takes the user's message, and a call that is known to have worked.")
        return
    tools = counted(len({(case.server, case.tool) for case in cases}), "tool")
    layout.answer(
        f"These traces give {counted(len(cases), 'eval case')} for {tools}.",
        "Each is what the agent did, not what a person judged best. Read them before you rely on them.",
    )
    layout.note(
        with_code(
            "Download them, then put them to a model with "
            f"`toolsift eval run cases.jsonl --db {for_shell(view.store.path)} --model MODEL`. "
            f"Runs are kept in `{RUNS_FOLDER}/` beside the store, and scored on this page."
        )
    )
    layout.download("Cases as JSON lines", "cases.jsonl", lambda: to_lines(cases))
    rows = pl.DataFrame(
        {
            "message": case.message,
            "earlier_calls": len(case.past_calls) or None,
            "expected": case.expected and case.expected.label,
            "arguments": to_lines([case.arguments]).strip() if case.arguments else None,
            "basis": case.source and case.source.basis.replace("_", " ").capitalize(),
            "conversation_id": case.source and case.source.conversation_id,
        }
        for case in cases
    )
    columns: list[str | Column] = [MESSAGE, "earlier_calls", EXPECTED, Column("arguments", "Key arguments")]
    tables.table("cases", rows, [*columns, Column("basis", "From"), CONVERSATION])
