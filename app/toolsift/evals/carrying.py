"""Carries a case's expectation over to the menu that an exported plan ends with."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from toolsift.evals.cases import Carried, Case, Choice, asking_for_help
from toolsift.evals.files import parse, read_text
from toolsift.evals.menus import all_tools, read_menus
from toolsift.evals.naming import Directory
from toolsift_ingest.match.actions import PAYLOAD_KEYS
from toolsift_ingest.records import Definition
from toolsift_queries.collapse.tool import new_tool


class Fate(Struct):
    """A row of the plan's mapping.json."""

    tool: str
    server: str | None
    fate: str
    new_tool: str | None
    selector: str | None = None
    action: str | None = None
    is_deferred: bool = False


class ExportedPlan:
    def __init__(self, folder: Path) -> None:
        path = folder / "mapping.json"
        fates = parse(read_text(path), list[Fate], str(path), "`toolsift plan --export` writes it.")
        self.menus = read_menus([folder / "catalog.jsonl"])
        tools = all_tools(self.menus)
        self._fates = {new_tool(Definition(each.tool), each.server): each for each in fates}
        self._old, self._new = Directory(list(self._fates)), Directory(tools)
        # Of the tools that stand for no old one, that which finds a tool is called before that which runs it.
        standing = {each.new_tool for each in fates}
        added = [tool for tool in tools if tool.name not in standing]
        self._finders = [
            Choice(tool.name, tool.server) for tool in added if tool.parameters.keys().isdisjoint(PAYLOAD_KEYS)
        ]

    def carry(self, case: Case) -> Case:
        """The case keeps its id and its words, so that runs before and after can be set side by side."""
        if case.carried or case.expected is None:
            return case
        (choice, *others), fate = self._moved(case.expected)
        for also in case.accept:
            moved, its_fate = self._moved(also)
            others += [] if its_fate == "deleted" else moved
        accept = [each for place, each in enumerate(others) if each != choice and each not in others[:place]]
        if fate == "kept":
            return replace(case, accept=accept)
        tool = self._new.find(choice.tool, choice.server)
        known = tool.parameters if tool and fate != "deferred" else {}
        return replace(
            case,
            tool=choice.tool,
            server=choice.server,
            action=choice.action,
            arguments={name: value for name, value in case.arguments.items() if name in known},
            accept=accept,
            carried=Carried(case.expected.label, fate),
        )

    def _moved(self, choice: Choice) -> tuple[list[Choice], str]:
        old = self._old.find(choice.tool, choice.server)
        if old is None:
            return [choice], "kept"
        fate = self._fates[old]
        if fate.is_deferred and self._finders:
            return self._finders, "deferred"
        if fate.new_tool is None or fate.is_deferred:
            return [choice], "deleted"
        if fate.fate == "kept":
            return [choice], "kept"
        tool = self._new.find(fate.new_tool, fate.server) or self._new.find(fate.new_tool)
        action = {name: value for name, value in choice.action.items() if tool and name in tool.parameters}
        if fate.selector and fate.action:
            action[fate.selector] = fate.action
        moved = Choice(fate.new_tool, tool.server if tool else fate.server, action)
        return [moved, *(asking_for_help(moved, tool) if tool else ())], fate.fate
