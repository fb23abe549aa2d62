"""An exported plan, read from its files. Replay, evals and the proxy all read a plan this way."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.wording import listed
from toolsift_queries.planner.calls import Json
from toolsift_queries.planner.router import Chain, Discovery, Fate, Router, ServerPlan

FILES = (
    "catalog.jsonl",
    "deferred.jsonl",
    "original.jsonl",
    "toolsets.json",
    "mapping.json",
    "help.json",
    "routes.json",
)
_PREFIX = re.compile(r"^mcp__.+?__(?=.)")
_AGAIN = "`toolsift plan --export FOLDER` writes it."
T = TypeVar("T")


class Routes(Struct):
    """routes.json."""

    chains: list[Chain] = []
    discovery: list[Discovery] = []
    masking: MaskingSettings = MaskingSettings()  # The store's, for the proxy's log.


class _Listing(Struct):
    tools: list[Json]
    server: str | None = None


class Export:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` holds the text of each file by name, as `Plan.files()` gives it."""
        self.files = files
        self._resident, self._deferred, self._original = (_catalog(files[name], name) for name in FILES[:3])
        self.toolsets = _parsed(files["toolsets.json"], dict[str, list[str]], "toolsets.json")
        self.fates = _parsed(files["mapping.json"], list[Fate], "mapping.json")
        self._help = _parsed(files["help.json"], dict[str, str], "help.json")
        self.routes = _parsed(files["routes.json"], Routes, "routes.json")
        self._routers: dict[tuple[str | None, str | None], Router] = {}

    def server_named(self, name: str | None) -> str | None:
        """The plan's key for a server. Tools that the traces gave no server go by any name."""
        servers = {fate.server for fate in self.fates}
        if name in servers:
            return name
        if None in servers or not servers:
            return None
        if name is None and len(servers) == 1:
            return servers.pop()
        known = listed(sorted(filter(None, servers)), 30)
        raise ToolsiftError(f"Name one of the plan's servers with --server: {known}.")

    def router(self, server: str | None, toolset: str | None = None, live: list[Json] | None = None) -> Router:
        """`live` is what the server lists now. Without it, the router is for the tools as they were recorded."""
        if toolset is not None and toolset not in self.toolsets:
            raise ToolsiftError(f"The plan has no toolset {toolset!r}. It has {listed(sorted(self.toolsets), 30)}.")
        if live is not None:
            # Traces name a tool as the client does, with a prefix that its server knows nothing of.
            is_prefixed = any(_PREFIX.match(tool["name"]) for tool in live)
            return Router(self._part(server, toolset, str if is_prefixed else bare_name), live)
        if (server, toolset) not in self._routers:
            plan = self._part(server, toolset, str)
            self._routers[server, toolset] = Router(plan, list(plan.original.values()))
        return self._routers[server, toolset]

    def _part(self, server: str | None, toolset: str | None, spelt: Callable[[str], str]) -> ServerPlan:
        def tools(catalog: dict[str | None, list[Json]]) -> dict[str, Json]:
            return {spelt(tool["name"]): tool | {"name": spelt(tool["name"])} for tool in catalog.get(server, ())}

        fates = [
            replace(fate, tool=spelt(fate.tool), new_tool=fate.new_tool and spelt(fate.new_tool))
            for fate in self.fates
            if fate.server == server
        ]
        chains = [
            Chain(spelt(chain.name), [replace(step, tool=spelt(step.tool)) for step in chain.steps])
            for chain in self.routes.chains
            if chain.server == server
        ]
        return ServerPlan(
            tools(self._original),
            tools(self._resident),
            tools(self._deferred),
            {fate.tool: fate for fate in fates},
            chains,
            next((each for each in self.routes.discovery if each.server == server), None),
            {spelt(name): text for name, text in self._help.items()},
            toolset,
            {spelt(name.removeprefix(f"{server}/")) for name in self.toolsets.get(toolset or "", ())},
        )


def bare_name(name: str) -> str:
    return _PREFIX.sub("", name)


def read_export(folder: str | PathLike[str]) -> Export:
    files = {}
    for name in FILES:
        try:
            files[name] = Path(folder, name).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not UTF-8"
            raise ToolsiftError(f"{Path(folder, name)}: cannot be read ({cause}). {_AGAIN}") from error
    return Export(files)


def _parsed(text: str, kind: type[T], name: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise ToolsiftError(f"{name}: {error}. {_AGAIN}") from error


def _catalog(text: str, name: str) -> dict[str | None, list[Json]]:
    servers: dict[str | None, list[Any]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            listing = _parsed(line, _Listing, f"{name}, line {number}")
            if not all(
                isinstance(t.get("name"), str) and isinstance(t.get("inputSchema"), dict) for t in listing.tools
            ):
                raise ToolsiftError(f"{name}, line {number}: each tool needs a name and an inputSchema. {_AGAIN}")
            servers.setdefault(listing.server, []).extend(listing.tools)
    return servers
