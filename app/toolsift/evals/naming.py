"""Finds a catalog's tool by any spelling of its name, and gives each a name that the API accepts."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from toolsift.evals.cases import Case
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.match.names import Names
from toolsift_queries.collapse.names import MAX_NAME, first_free
from toolsift_queries.collapse.tool import Tool

_REFUSED = re.compile(r"[^A-Za-z0-9_-]+")


class Directory:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = {(tool.server, tool.name): tool for tool in tools}
        self._names = Names(self._tools)
        self._uses = Counter(tool.name for tool in tools)

    def find(self, name: str, server: str | None = None) -> Tool | None:
        known = self._names.identify(name, server)
        listed = self._tools.get((known.server, known.name)) or self._tools.get((None, known.name))
        return listed if known.is_in_catalog else None

    def shown(self, tool: Tool) -> str:
        """Its name, with its server where two tools share the name."""
        return tool.tool_id if self._uses[tool.name] > 1 else tool.name

    def is_ambiguous(self, name: str, server: str | None) -> bool:
        return self._uses[name] > 1 and self.find(name, server) is None

    def verify(self, case: Case, place: str) -> None:
        """A slip in a case must not be scored as the model's mistake."""
        if case.carried and case.carried.fate == "deleted":
            return
        for choice in filter(None, [case.expected, *case.accept]):
            tool = self.find(choice.tool, choice.server)
            if tool is None:
                raise ToolsiftError(f"{place}: {self._why_unknown(choice.tool)}")
            expected = choice.action | (case.arguments if choice == case.expected else {})
            if tool.parameters and (unknown := sorted(expected.keys() - tool.parameters.keys())):
                known = ", ".join(tool.parameters)
                raise ToolsiftError(f"{place}: {tool.name} has no parameter {unknown[0]!r}. It takes {known}.")
            for name, action in choice.action.items():
                actions = tool.parameters.get(name, {}).get("enum")
                if isinstance(actions, list) and action not in actions:
                    known = ", ".join(map(str, actions))
                    raise ToolsiftError(f"{place}: {tool.name} has no action {action!r}. It has {known}.")

    def _why_unknown(self, name: str) -> str:
        if name in self._uses:
            servers = ", ".join(str(server) for server, each in self._tools if each == name)
            return f"the catalog has {name!r} on {servers}. Set the case's `server` to the one that is meant."
        hint = "".join(f" Is it {close!r}?" for close in get_close_matches(name, self._uses, 1))
        return (
            f"the case expects {name!r}, which is not on its menu.{hint} "
            "Mend or remove the case, or pass --plan if a plan replaced the tool."
        )


def respelt(name: str) -> str:
    """The end of a long name says the most. Room is left for a number."""
    spelt = _REFUSED.sub("_", name)
    return spelt[5 - MAX_NAME :] if spelt.strip("_") else "tool"


def names_to_send(tools: Sequence[Tool]) -> dict[str, Tool]:
    """In the menu's order. The API takes up to 64 letters, digits, `_` and `-`; a name that it accepts is kept."""
    uses = Counter(tool.name for tool in tools)
    kept = {name for name in uses if uses[name] == 1 and len(name) <= MAX_NAME and not _REFUSED.search(name)}
    taken, named = set(kept), {}
    for tool in tools:
        name = tool.name
        if name not in kept:
            name = first_free([respelt(f"{tool.server}__{name}" if uses[name] > 1 and tool.server else name)], taken)
        taken.add(name)
        named[name] = tool
    return named
