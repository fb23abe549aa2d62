"""A run's file: a line that says what was asked of whom, then a line for each answer. It is all that scoring needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from toolsift.evals.carrying import ExportedPlan
from toolsift.evals.cases import Case, read_cases
from toolsift.evals.files import numbered_lines, parse, read_text
from toolsift.evals.menus import all_tools, read_menus
from toolsift.evals.naming import Directory
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.messages.values import mapping, parse_json
from toolsift_ingest.records import Definition
from toolsift_queries.collapse.tool import Tool, new_tool
from toolsift_queries.planner.export import Export

FORMAT = 1
RUNS_FOLDER = "eval-runs"
ADVICE = 'Each line is like {"id": ..., "tool": ..., "arguments": {...}}, with a null tool where none was called.'


class Setup(Struct):
    toolsift_eval_run: int
    model: str
    base_url: str
    parameters: dict[str, Any]
    tools: list[Definition]
    cases: list[Case]
    api: str = "chat"
    in_use: list[Definition] | None = None  # The tools that the traces call, as defined there. None: not known.
    plan: dict[str, str] | None = None  # The files of the plan that was offered.


class Prediction(Struct, omit_defaults=True):
    id: str
    tool: str | UnsetType | None = UNSET  # None: the model called no tool.
    server: str | None = None
    arguments: Any = None  # An object, or the text that the model wrote. None: not recorded.
    error: str | None = None
    reply: str | None = None  # What the model said, if it called no tool.
    is_offered: bool = True
    input_tokens: int | None = None
    output_tokens: int | None = None
    request: str | None = None  # A digest of all that was sent, and where.


@dataclass
class Run:
    name: str
    model: str | None
    cases: list[Case]
    tools: list[Tool]  # Empty where no catalog is known.
    predictions: dict[str, Prediction]
    in_use: list[Tool] | None = None
    plan: Export | None = None


def read_answers(path: Path) -> tuple[Setup | None, dict[str, Prediction]]:
    """Predictions made elsewhere have no setup line. Each is given under its place in the file."""
    text = read_text(path)
    lines, setup = list(numbered_lines(text)), None
    if lines and (version := mapping(parse_json(lines[0][1])).get("toolsift_eval_run")):
        if version != FORMAT:
            raise ToolsiftError(f"{path}: is a run of format {version!r}. This toolsift reads {FORMAT}: upgrade it.")
        number, line = lines.pop(0)
        setup = parse(line, Setup, f"{path}, line {number}", "Run the eval again with --overwrite.")
        if lines and not text.endswith("\n") and parse_json(lines[-1][1]) is None:
            lines.pop()  # The run was killed while it wrote this answer.
    answers = {}
    for number, line in lines:
        place = f"{path}, line {number}"
        answer = answers[place] = parse(line, Prediction, place, ADVICE)
        if answer.tool is UNSET and not answer.error:
            raise ToolsiftError(f"{place}: it has neither `tool` nor `error`. {ADVICE}")
    return setup, answers


def read_run(
    path: Path, cases_path: Path | None = None, catalogs: Sequence[Path] = (), plan: Path | None = None
) -> Run:
    """A run is scored against its own cases and catalog. `cases_path` brings corrected expectations to it."""
    (setup, answers), exported = read_answers(path), plan and ExportedPlan(plan)
    if setup:
        run = Run(
            path.stem, setup.model, setup.cases, _tools(setup.tools), {each.id: each for each in answers.values()}
        )
        run.in_use = None if setup.in_use is None else _tools(setup.in_use)
        run.plan = Export(setup.plan) if setup.plan else None
    elif cases_path:
        run = Run(path.stem, None, [], all_tools(read_menus(catalogs) or (exported.menus if exported else ())), {})
        if exported:
            run.in_use, run.plan = exported.called_tools, exported.export
    else:
        raise ToolsiftError(f"{path}: is not a run of `toolsift eval run`. To score your own predictions, add --cases.")
    if cases_path is None:
        return run

    cases, directory = read_cases(cases_path), Directory(run.tools)
    if exported:
        cases = {place: exported.carry(case) for place, case in cases.items()}
    for place, case in cases.items() if run.tools else ():
        directory.verify(case, place)
    asked = {case.id: _question(case) for case in run.cases}
    run.cases = list(cases.values())
    if setup:
        unchanged = {case.id for case in run.cases if asked.get(case.id) == _question(case)}
        run.predictions = {key: answer for key, answer in run.predictions.items() if key in unchanged}
        return run
    ids = {case.id for case in run.cases}
    for place, answer in answers.items():
        if answer.id not in ids:
            raise ToolsiftError(f"{place}: {cases_path} has no case {answer.id!r}. Check --cases.")
        if isinstance(answer.tool, str) and directory.is_ambiguous(answer.tool, answer.server):
            raise ToolsiftError(
                f"{place}: several servers have a tool {answer.tool!r}. Add the `server` that was called."
            )
        if run.predictions.setdefault(answer.id, answer) is not answer:
            raise ToolsiftError(f"{place}: case {answer.id!r} has an answer on an earlier line. Keep one.")
    return run


def _tools(definitions: list[Definition]) -> list[Tool]:
    return [new_tool(definition, definition.server) for definition in definitions]


def _question(case: Case) -> Case:
    return Case("", case.message, None, agent=case.agent, history=case.history, steps=case.steps, system=case.system)
