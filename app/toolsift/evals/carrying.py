"""Carries a case over to the menu that an exported plan ends with, by the translation that the proxy uses."""

from contextlib import suppress
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from toolsift.evals.cases import Carried, Case, Choice, PastCall, Turn, asking_for_help
from toolsift.evals.menus import all_tools, read_menus
from toolsift.evals.naming import Directory
from toolsift_ingest.records import Definition
from toolsift_queries.collapse.tool import Tool, new_tool
from toolsift_queries.planner.calls import Call, Refusal
from toolsift_queries.planner.export import read_export
from toolsift_queries.planner.router import Fate


class ExportedPlan:
    def __init__(self, folder: Path) -> None:
        self.export, self.menus = read_export(folder), read_menus([folder / "catalog.jsonl"])
        self._fates = {new_tool(Definition(each.tool), each.server): each for each in self.export.fates}
        self._old, self._new = Directory(list(self._fates)), Directory(all_tools(self.menus))

    @property
    def called_tools(self) -> list[Tool]:
        return [tool for tool, fate in self._fates.items() if fate.calls]

    def carry(self, case: Case) -> Case:
        """The case keeps its id and its words, so that runs before and after can be set side by side."""
        if case.carried:
            return case
        fate = self._fate(case.expected) if case.expected else None
        steps = list(case.steps)
        # A chain is chosen once, at its start.
        while fate and steps and all(self._is_one_chain(call, fate) for call in steps[-1].calls):
            steps.pop()
        case = replace(case, history=self._rewritten(case.history), steps=self._rewritten(steps))
        if case.expected is None:
            return case
        (choice, *others), what = self._moved(case.expected)
        for also in case.accept if what != "deleted" else ():
            moved, its_fate = self._moved(also)
            others += [] if its_fate == "deleted" else moved
        accept = [each for place, each in enumerate(others) if each != choice and each not in others[:place]]
        if fate is None or what == "kept":
            return replace(case, accept=accept)
        arguments = {} if what == "deferred" else self._call(PastCall(fate.tool, fate.server, case.arguments)).arguments
        return replace(
            case,
            tool=choice.tool,
            server=choice.server,
            action=choice.action,
            arguments={name: value for name, value in arguments.items() if name not in choice.action},
            accept=accept,
            carried=Carried(case.expected.tool, what, case.server),
        )

    def _fate(self, named: Choice | PastCall) -> Fate | None:
        old = self._old.find(named.tool, named.server)
        return self._fates[old] if old else None

    def _is_one_chain(self, call: PastCall, fate: Fate) -> bool:
        other = self._fate(call)
        return bool(other and fate.fate == "chained" and other is not fate and other.step_id == fate.step_id)

    def _rewritten(self, turns: list[Turn]) -> list[Turn]:
        """The turns of one walk through a chain become one call, with all their results."""
        rewritten = []
        for chain, same in groupby(turns, self._chain_of):
            walk = list(same)
            if chain:
                first, *later = (turn.calls[0] for turn in walk)
                results = "\n".join(call.result for call in (first, *later))
                rewritten.append(replace(walk[0], calls=[replace(self._call(first, later), result=results)]))
            else:
                rewritten += [replace(turn, calls=[*map(self._call, turn.calls)]) for turn in walk]
        return rewritten

    def _chain_of(self, turn: Turn) -> str | None:
        fate = self._fate(turn.calls[0]) if len(turn.calls) == 1 else None
        return fate.step_id if fate and fate.fate == "chained" else None

    def _call(self, past: PastCall, later: list[PastCall] | None = None) -> PastCall:
        """A call of a deleted tool stays as it was made."""
        fate, known = self._fate(past), ((self._fate(each), each.arguments) for each in later or ())
        others = [Call(each.tool, arguments) for each, arguments in known if each and isinstance(arguments, dict)]
        if fate and isinstance(past.arguments, dict):
            with suppress(Refusal):
                tool, arguments = self.export.router(fate.server).rewrite(Call(fate.tool, past.arguments), others)
                return PastCall(tool, fate.server, arguments, past.result)
        return past

    def _moved(self, choice: Choice) -> tuple[list[Choice], str]:
        if (fate := self._fate(choice)) is None:
            return [choice], "kept"
        if fate.is_deferred and (discovery := self.export.router(fate.server).discovery):
            return [Choice(discovery.find, fate.server)], "deferred"
        if fate.new_tool is None or fate.is_deferred:
            return [choice], "deleted"
        if fate.fate == "kept":
            return [choice], "kept"
        tool = self._new.find(fate.new_tool, fate.server)
        action = {name: value for name, value in choice.action.items() if tool and name in tool.parameters}
        if fate.selector and fate.action:
            action[fate.selector] = fate.action
        moved = Choice(fate.new_tool, fate.server, action)
        return [moved, *(asking_for_help(moved, tool) if tool else ())], fate.fate
