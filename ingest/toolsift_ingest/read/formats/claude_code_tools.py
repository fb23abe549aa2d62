"""The tools that a Claude Code agent had, from the lines of its log that name them."""

import re
from typing import Any

from msgspec import Struct, structs

from toolsift_ingest.read.formats.labels import read_repeated_menu
from toolsift_ingest.read.messages.values import label, mapping
from toolsift_ingest.records import Definition, Menu

_PLACEHOLDER = "DeferredToolPlaceholder"  # Keeps the API's deferred loading on. It cannot be called.
_AGENT_SINCE = (2, 1, 63)  # From this version `Task` is called as `Agent`, and stream output still lists the old name.


class Tools(Struct, frozen=True):
    """What is known of one agent's tools at one moment."""

    sent: Menu | None = None  # The request's list, or stream output's list of names.
    deferred: tuple[str, ...] | None = None  # Those that the model was told that it can search for.
    loaded: Menu | None = None  # Deferred tools that a search has brought into the prompt.

    def menu(self) -> Menu | None:
        if self.sent is None and self.deferred is None and self.loaded is None:
            return None
        tools = {name: Definition(name, is_deferred=True) for name in self.deferred or ()}
        for tool in (tool for menu in (self.loaded, self.sent) if menu for tool in menu.definitions):
            # A deferred tool's definition is sent only once a search has loaded it.
            tools[tool.name] = structs.replace(tool, is_deferred=tool.is_deferred and tool.schema is None)
        tools.pop(_PLACEHOLDER, None)
        return Menu(tuple(tools.values()), is_partial=self.sent is None or self.sent.is_partial)

    def after(self, attachment: dict[str, Any]) -> "Tools":
        kind = attachment.get("type")
        if kind == "deferred_tools_delta":
            names = [*(self.deferred or ()), *filter(None, map(label, attachment.get("addedNames") or ()))]
            removed = set(attachment.get("removedNames") or ())
            loaded = self.loaded and Menu(tuple(tool for tool in self.loaded.definitions if tool.name not in removed))
            return Tools(self.sent, tuple(name for name in dict.fromkeys(names) if name not in removed), loaded)
        if kind == "deferred_tools_record" and (added := read_repeated_menu(attachment.get("entries"))):
            before = self.loaded.definitions if self.loaded else ()
            return Tools(self.sent, self.deferred, Menu(before + added.definitions))
        if kind == "prompt_snapshot" and (listed := attachment.get("tools")):
            whole = [inner if "name" in (inner := mapping(mapping(tool).get("schema"))) else tool for tool in listed]
            return Tools(read_repeated_menu(whole), self.deferred, self.loaded)
        return self


def read_listed_tools(opening: dict[str, Any]) -> Tools:
    """Stream output's first line names every tool. With tool search among them, those of MCP servers are deferred."""
    menu = read_repeated_menu(opening.get("tools"))
    if menu is None:
        return Tools()
    version = tuple(map(int, re.findall(r"\d{1,9}", str(opening.get("claude_code_version")))))
    names = ["Agent" if tool.name == "Task" and version >= _AGENT_SINCE else tool.name for tool in menu.definitions]
    can_search = "ToolSearch" in names
    listed = (Definition(name, is_deferred=can_search and name.startswith("mcp__")) for name in names)
    return Tools(Menu(tuple(listed), menu.is_partial))
