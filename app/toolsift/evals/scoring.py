"""Scores a run, and sets two side by side. A case with no answer is an error: it is in no rate, and fails any gate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from toolsift.evals.cases import Case, Choice, label_of
from toolsift.evals.naming import Directory
from toolsift.evals.runs import Prediction, Run, read_run
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.match.names import Names
from toolsift_ingest.read.messages.values import parse_json
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.patterns.schemas import violations
from toolsift_queries.planner.calls import Refusal, Walk
from toolsift_queries.planner.export import Export

NO_TOOL = "(no tool)"
Z_95 = 1.959964
SIGNIFICANCE = 0.05
_TEXTS = ("id", "message", "expected", "picked", "outcome", "arguments", "problem", "conversation_id")
COLUMNS = pl.Schema({**dict.fromkeys(_TEXTS, pl.String()), "is_valid": pl.Boolean(), "has_key_arguments": pl.Boolean()})

PathName = str | PathLike[str]


@dataclass(frozen=True)
class Score:
    """`cases` has one row per case.

    Its columns: id, message, expected, picked, outcome (`right`, `wrong` or `error`), arguments, problem,
    conversation_id, is_valid (the arguments pass the picked tool's schema) and has_key_arguments (NULL unless the
    expected tool was picked and the case names some). NULL is not checked.
    """

    run: Run
    cases: pl.DataFrame

    @property
    def totals(self) -> dict[str, Any]:
        """Each rate is None where nothing could be checked. The interval is Wilson's, at 95%."""
        outcomes = self.cases["outcome"]
        right, errors = int((outcomes == "right").sum()), int((outcomes == "error").sum())
        answered = len(outcomes) - errors
        low, high = _interval(right, answered)
        valid, keyed = self.cases["is_valid"], self.cases["has_key_arguments"]
        return {
            "run": self.run.name,
            "model": self.run.model,
            "tools": len(self.run.tools) or None,
            "cases": len(outcomes),
            "errors": errors,
            "answered": answered,
            "right": right,
            "accuracy": right / answered if answered else None,
            "accuracy_low": low,
            "accuracy_high": high,
            "arguments_checked": valid.count(),
            "arguments_valid": valid.sum(),
            "argument_validity": valid.mean(),
            "key_arguments_checked": keyed.count(),
            "key_arguments_right": keyed.sum(),
            "key_argument_accuracy": keyed.mean(),
        }

    def confusions(self) -> pl.DataFrame:
        """One row per expected tool and what was picked in its place. Columns: expected, picked, cases, example."""
        pairs = self.cases.filter(outcome="wrong").group_by("expected", "picked")
        counts = pairs.agg(cases=pl.len(), example=pl.col("message").first())
        return counts.sort("cases", "expected", "picked", descending=[True, False, False])

    def by_tool(self) -> pl.DataFrame:
        """One row per expected tool and action, the worst first. Columns: expected, right, wrong, errors."""
        names = {"right": "right", "wrong": "wrong", "errors": "error"}
        counts = self.cases.group_by("expected").agg(
            (pl.col("outcome") == outcome).sum().alias(name) for name, outcome in names.items()
        )
        return counts.sort("wrong", "errors", "right", "expected", descending=[True, True, True, False])

    def sentence(self) -> str:
        totals = self.totals
        errors = f" No answer came for {counted(totals['errors'], 'more case')}." if totals["errors"] else ""
        if not totals["answered"]:
            return f"None of the {counted(totals['cases'], 'case')} has an answer, so there is no score."
        return (
            f"The right tool was picked in {totals['right']:,} of {counted(totals['answered'], 'case')}: "
            f"{totals['accuracy']:.1%} (95% interval {totals['accuracy_low']:.1%} to {totals['accuracy_high']:.1%})."
            f"{errors}"
        )


@dataclass(frozen=True)
class Comparison:
    """`changes` has one row per case that only one run got right.

    Its columns: id, change (`fixed` or `worse`), message, expected, picked_before, picked.
    """

    shared: int  # Cases with the same id and words that both runs answered.
    changes: pl.DataFrame
    pairs: pl.DataFrame  # One row for each shared case: the columns of both scores, the earlier's ending in `_before`.

    @property
    def fixed(self) -> int:
        return self.changes.filter(change="fixed").height

    @property
    def worse(self) -> int:
        return self.changes.height - self.fixed

    @property
    def p_value(self) -> float:
        """McNemar's exact test: were the runs equally good, each change would go either way like a coin."""
        tail = sum(comb(self.changes.height, count) for count in range(min(self.fixed, self.worse) + 1))
        return min(1.0, 2 * tail / (1 << self.changes.height))

    def sentence(self) -> str:
        if not self.shared:
            return "The two runs answer no case in common, so they cannot be compared."
        shared = f"Of the {counted(self.shared, 'case')} that both runs answered"
        if self.changes.is_empty():
            return f"{shared}, none changed."
        verdict = "more than chance explains" if self.p_value < SIGNIFICANCE else "which chance could explain"
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return f"{shared}, {self.fixed:,} became right and {self.worse:,} wrong, {verdict} ({chance})."


def score(
    path: PathName, *, cases: PathName | None = None, catalogs: Sequence[PathName] = (), plan: PathName | None = None
) -> Score:
    """Score a run's file, or predictions of your own against `cases` and the tools of `catalogs` or a `plan`."""
    cases_path, plan_path = (None if each is None else Path(each) for each in (cases, plan))
    run = read_run(Path(path), cases_path, [Path(each) for each in catalogs], plan_path)
    if not run.cases:
        raise ToolsiftError(f"{path}: holds no case. Run the eval again with --overwrite.")
    judge = _Judge(run)
    return Score(run, pl.DataFrame([judge.row(case, run.predictions.get(case.id)) for case in run.cases], COLUMNS))


def compare(before: Score, after: Score) -> Comparison:
    earlier, later = (each.cases.filter(pl.col("outcome") != "error") for each in (before, after))
    pairs = later.join(earlier, on=["id", "message"], suffix="_before")
    change = pl.col("outcome").replace({"right": "fixed", "wrong": "worse"}).alias("change")
    changed = pairs.filter(pl.col("outcome") != pl.col("outcome_before"))
    changes = changed.select("id", change, "message", "expected", "picked_before", "picked")
    return Comparison(pairs.height, changes.sort("change", "expected", "id", descending=[True, False, False]), pairs)


class _Judge:
    def __init__(self, run: Run) -> None:
        self._directory, self._plan = Directory(run.tools), run.plan
        choices = [choice for case in run.cases for choice in (case.expected, *case.accept) if choice]
        # With no catalog, the cases themselves say which spellings are one tool.
        listed = [(tool.server, tool.name) for tool in run.tools]
        self._names = Names(listed or [(choice.server, choice.tool) for choice in choices])
        self._selectors = {self._id(each.tool, each.server): list(each.action) for each in choices if each.action}

    def _id(self, name: str, server: str | None) -> str:
        return self._names.identify(name, server).tool_id

    def _shown(self, name: str, server: str | None) -> str:
        tool = self._directory.find(name, server)
        return self._directory.shown(tool) if tool else name

    def row(self, case: Case, answer: Prediction | None) -> dict[str, Any]:
        row: dict[str, Any] = {
            "id": case.id,
            "message": case.message,
            "expected": label_of(self._shown(case.tool, case.server), case.action.values()) if case.tool else NO_TOOL,
            "conversation_id": case.source and case.source.conversation_id,
        }
        if answer is None or answer.error:
            return row | {"outcome": "error", "problem": answer.error if answer else "It has not been answered."}
        if not isinstance(answer.tool, str) or not answer.tool:
            outcome = "right" if case.tool is None else "wrong"
            return row | {"picked": NO_TOOL, "outcome": outcome, "problem": answer.reply and f"It said: {answer.reply}"}

        parsed = parse_json(answer.arguments)
        arguments = parsed if isinstance(parsed, dict) else {}
        tool_id = self._id(answer.tool, answer.server) if answer.is_offered else None
        tool = self._directory.find(answer.tool, answer.server) if answer.is_offered else None

        def is_picked(choice: Choice) -> bool:
            return self._id(choice.tool, choice.server) == tool_id and _matches(choice.action, arguments)

        is_valid, problems = _validity(tool, answer.arguments, parsed)
        if is_valid and tool and self._plan and (refusal := _refusal(self._plan, tool, arguments)):
            is_valid, problems = False, [refusal]
        is_expected = case.expected is not None and is_picked(case.expected)
        if is_expected and case.arguments and answer.arguments is not None:
            missed = {name: value for name, value in case.arguments.items() if not _matches(value, arguments.get(name))}
            row["has_key_arguments"] = not missed
            problems += [f"Expected {_json(missed)}."] if missed else []
        if not answer.is_offered:
            problems.append("No tool of that name was offered.")
        actions = [arguments.get(name, "no action") for name in self._selectors.get(tool_id or "", ())]
        return row | {
            "picked": label_of(self._shown(answer.tool, answer.server) if tool else answer.tool, actions),
            "outcome": "right" if is_expected or any(map(is_picked, case.accept)) else "wrong",
            "arguments": answer.arguments if isinstance(answer.arguments, str | None) else _json(answer.arguments),
            "problem": " ".join(problems) or None,
            "is_valid": is_valid,
        }


def _validity(tool: Tool | None, written: Any, parsed: Any) -> tuple[bool | None, list[str]]:
    if written is None:
        return None, []
    if not isinstance(parsed, dict):
        return False, ["The arguments are not a JSON object."]
    schema = tool.definition.schema if tool else None
    found = None if schema is None else violations(schema, parsed)
    return (None, []) if found is None else (not found, list(dict.fromkeys(f"{each.message}." for each in found)))


def _refusal(plan: Export, tool: Tool, arguments: dict[str, Any]) -> str | None:
    """A merged tool's schema requires little. The proxy holds a call to the schema of the tool that would run."""
    router = plan.router(tool.server)
    try:
        if tool.name in router.listed and isinstance(routed := router.route(tool.name, arguments), Walk):
            routed.next_call([])
    except Refusal as refusal:
        return str(refusal)
    return None


def _matches(expected: Any, given: Any) -> bool:
    """An object may hold more than is expected of it, and a list may be in any order. Spelling must be exact."""
    if isinstance(expected, dict):
        return isinstance(given, dict) and all(_matches(value, given.get(name)) for name, value in expected.items())
    if isinstance(expected, list):
        is_as_long = isinstance(given, list) and len(given) == len(expected)
        return is_as_long and all(any(_matches(value, each) for each in given) for value in expected)
    return bool(expected == given) and isinstance(expected, bool) == isinstance(given, bool)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _interval(right: int, total: int) -> tuple[float | None, float | None]:
    if not total:
        return None, None
    centre = (right + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * sqrt(right * (total - right) / total + Z_95**2 / 4) / (total + Z_95**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)
