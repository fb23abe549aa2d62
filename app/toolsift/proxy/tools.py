"""Answers `tools/list` and `tools/call` for one connection, by asking the server behind."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from mcp import MCPError
from mcp.types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY

from toolsift.proxy.log import Log
from toolsift_ingest.live.upstream import Pages, Upstream
from toolsift_ingest.read.messages import read_result
from toolsift_queries.planner.calls import Answer, Call, Json, Refusal, Walk
from toolsift_queries.planner.export import Export
from toolsift_queries.planner.router import Router

Ask = Callable[[str, Json], Awaitable[Json]]  # Sends a request to the server. Raises MCPError for its error.
ENVELOPE_KEYS = (PROTOCOL_VERSION_META_KEY, CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY)
MAX_PAUSED_WALKS = 1000


@dataclass
class Proxy:
    """What all connections share."""

    export: Export
    server: str | None
    toolset: str | None
    upstream: Upstream
    log: Log | None
    note: Callable[[str], None]
    _warned: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.note(f"toolsift proxy: {text}")


class Tools:
    def __init__(self, proxy: Proxy, ask: Ask) -> None:
        self._proxy, self._ask = proxy, ask
        self.router: Router | None = None  # For the last list that the server gave.
        self.is_stale = True
        self._paused: dict[str, tuple[list[Json], str | None]] = {}  # Walks that wait for the user's input.

    async def menu(self, params: Json) -> Json:
        """All in one page, with the other fields of the server's first."""
        return (await self._refresh({key: value for key, value in params.items() if key != "cursor"}))[1]

    async def _refresh(self, params: Json) -> tuple[Router, Json]:
        proxy, pages = self._proxy, Pages()
        self.is_stale = False  # A change announced from here on needs another listing.
        first = page = await self._ask("tools/list", params)
        while cursor := pages.add(page):
            page = await self._ask("tools/list", params | {"cursor": cursor})
        self.router = router = proxy.export.router(proxy.server, proxy.toolset, pages.tools)
        for warning in router.warnings:
            proxy.warn(warning)
        if proxy.log:
            # A toolset is one job's view. The log's list stands for the server's catalog.
            whole = proxy.export.router(proxy.server, None, pages.tools) if proxy.toolset else router
            proxy.log.listed([*whole.listed.values()])
        listing = {key: value for key, value in first.items() if key != "nextCursor"}
        return router, listing | {"tools": [*router.listed.values()]}

    async def call(self, params: Json) -> Json:
        name, arguments, meta = params.get("name"), params.get("arguments") or {}, meta_of(params)
        if not isinstance(name, str) or not isinstance(arguments, dict):
            return _own([_text("A call needs a `name`, and `arguments` must be an object.")], meta, is_error=True)
        router = self.router
        # A server need not announce a new tool.
        if router is None or self.is_stale or (name not in router.old_tools and router.definition(name) is None):
            envelope = {key: meta[key] for key in ENVELOPE_KEYS if key in meta}
            router, _ = await self._refresh({"_meta": envelope} if envelope else {})
        try:
            routed = router.route(name, arguments)
        except Refusal as refusal:
            return _own([_text(str(refusal))], meta, is_error=True)
        if isinstance(routed, Answer):
            return _own([_text(routed.text)], meta)
        if isinstance(routed, Walk):
            return await self._walk(routed, params)
        return await self._ask("tools/call", params if routed == (name, arguments) else params | _named(routed))

    async def _walk(self, walk: Walk, params: Json) -> Json:
        """Runs a chain's steps in order, and returns every result so far when it ends or has to stop."""
        meta, state = meta_of(params), params.get("requestState")
        if state is not None and str(state) not in self._paused:
            return _own([_text(f"{walk.name} waited too long for an answer. Call it again.")], meta, is_error=True)
        results, inner_state = self._paused.pop(str(state), ([], None))
        answers = {"requestState": inner_state, "inputResponses": params.get("inputResponses")}
        plain = {"_meta": meta} if meta else {}
        stop = None
        try:
            while call := walk.next_call([_forms(result) for result in results]):
                given = {key: value for key, value in answers.items() if value is not None}
                result, answers = await self._ask("tools/call", plain | given | _named(call)), {}
                if result.get("resultType") == "input_required":
                    return result | {"requestState": self._pause(results, result.get("requestState"))}
                results.append(result)
                if result.get("isError"):
                    stop = f"{walk.name} stopped: {call.tool} failed."
                    break
        except Refusal as refusal:
            stop = str(refusal)
        except MCPError as error:
            if not results:
                raise
            stop = f"{walk.name} stopped: {error}"  # The earlier steps did happen.
        content = []
        for step, result in zip(walk.steps[walk.start :], results, strict=False):
            content += [_text(f"Result of {step.tool}:"), *result.get("content", ())]
        return _own([*content, _text(stop)] if stop else content, meta, is_error=stop is not None)

    def _pause(self, results: list[Json], inner_state: str | None) -> str:
        if len(self._paused) >= MAX_PAUSED_WALKS:
            del self._paused[next(iter(self._paused))]
        self._paused[state := secrets.token_urlsafe()] = results, inner_state
        return state


def meta_of(params: Json | None) -> Json:
    meta = (params or {}).get("_meta")
    return meta if isinstance(meta, dict) else {}


def _named(call: Call) -> Json:
    return {"name": call.tool, "arguments": call.arguments}


def _forms(result: Json) -> list[Any]:
    """A result as a trace would hold it: clients record its text or its structured content."""
    return [read_result({"content": result.get("content", [])}).content, result.get("structuredContent")]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _own(content: list[Json], meta: Json, *, is_error: bool = False) -> Json:
    """A result that the proxy writes itself. Since the revision of 2026-07-28, a result says its type."""
    kind = {"resultType": "complete"} if PROTOCOL_VERSION_META_KEY in meta else {}
    return {"content": content, "isError": is_error} | kind
