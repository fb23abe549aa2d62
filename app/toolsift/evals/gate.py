"""Decides whether a run shows that a changed menu is safe. A tool that was not tested is not taken to be."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from toolsift.evals.cases import Case
from toolsift.evals.naming import Directory
from toolsift.evals.scoring import Score, compare
from toolsift_ingest.wording import counted, listed
from toolsift_queries.collapse.tool import Tool

ARGUMENT_MEASURES = {"is_valid": "Valid arguments", "has_key_arguments": "Key arguments"}
MIN_CASES_LOST = 2  # One case can go either way by chance.


def failures(scores: Sequence[Score], least: float, max_fall: float) -> list[str]:
    """Why the last run fails, a sentence for each reason. With two scores, the first is of the earlier menu."""
    totals = scores[-1].totals
    if totals["errors"]:
        return [
            f"No answer came for {totals['errors']:,} of {counted(totals['cases'], 'case')}, so the accuracy is "
            "not known. Running the eval again asks only those."
        ]
    found = [*_under(totals, least), *_untested(scores)]
    return [*found, *_falls(scores[0], scores[1], max_fall)] if len(scores) == 2 else found


def not_checked(scores: Sequence[Score]) -> str:
    """What a pass does not show."""
    if len(scores) == 2:
        return ""
    coverage = "" if scores[0].run.in_use is not None else "that each changed tool has a case, nor "
    return f"With no earlier run, it was not checked {coverage}that key arguments held up."


def without_cases(tools: Sequence[Tool], cases: Iterable[Case]) -> list[str]:
    """The tools that no case expects, or expected before a plan carried it over."""
    directory = Directory(tools)
    expected = filter(None, (case.carried or case.expected for case in cases))
    tested = {directory.find(each.tool, each.server) for each in expected}
    return [directory.shown(tool) for tool in tools if tool not in tested]


def _under(totals: dict[str, int], least: float) -> Iterator[str]:
    for what, part, whole in (
        ("The tool was right", totals["right"], totals["answered"]),
        ("The arguments were valid", totals["arguments_valid"], totals["arguments_checked"]),
    ):
        if whole and part / whole < least:
            yield f"{what} in {part:,} of {whole:,} ({part / whole:.2%}), which is under {least:.2%}."


def _untested(scores: Sequence[Score]) -> Iterator[str]:
    run = scores[-1].run
    if deleted := sorted({case.carried.tool for case in run.cases if case.carried and case.carried.fate == "deleted"}):
        yield f"The plan deletes {listed(deleted)}, which cases expect. If that is meant, remove those cases."
    if lacking := without_cases(_changed(scores), run.cases):
        yield f"No case expects {listed(lacking)}, though changed or removed. Export the cases again, or add some."


def _changed(scores: Sequence[Score]) -> list[Tool]:
    """The tools in use that the last run did not offer as they were. Without traces, any tool may be in use."""
    run = scores[-1].run
    in_use = scores[0].run.in_use if run.in_use is None else run.in_use
    earlier = scores[0].run.tools if len(scores) == 2 else in_use or []
    if in_use is not None:
        called = Directory(in_use)
        earlier = [tool for tool in earlier if called.find(tool.name, tool.server)]
    offered = Directory(run.tools)
    return [tool for tool in earlier if run.tools and not _is_same(tool, offered.find(tool.name, tool.server))]


def _is_same(before: Tool, after: Tool | None) -> bool:
    if after is None or not before.is_defined:
        return after is not None
    return (before.description, before.schema) == (after.description, after.schema)


def _falls(before: Score, after: Score, max_fall: float) -> Iterator[str]:
    pairs = compare(before, after).pairs
    if pairs.is_empty():
        yield "The two runs answer no case in common."
    for column, title in ARGUMENT_MEASURES.items():
        both = pairs.select(f"{column}_before", column).drop_nulls()
        then, now = (int(each.sum()) for each in both)
        if then - now > max_fall * both.height:
            yield f"{title} fell from {then:,} to {now:,} of the {counted(both.height, 'case')} checked in both runs."
    right = pairs.filter(outcome_before="right").group_by("expected_before")
    lost = right.agg(cases=pl.len(), kept=(pl.col("outcome") == "right").any()).filter(kept=False)
    if names := sorted(lost.filter(pl.col("cases") >= MIN_CASES_LOST)["expected_before"]):
        yield f"Every case of {listed(names)} that was right is now wrong."
