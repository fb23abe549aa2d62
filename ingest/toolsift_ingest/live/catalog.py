"""Reads the tool list of a live MCP server through the official SDK, and stores it as a dated catalog."""

import asyncio
import logging
import os
import shlex
import time
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from toolsift_ingest.engine.batch import Sealer
from toolsift_ingest.engine.load import commit
from toolsift_ingest.errors import BadRecord, ToolsiftError
from toolsift_ingest.masking import Masker, MaskingSettings
from toolsift_ingest.read.messages import read_menu
from toolsift_ingest.records import Catalog, Menu
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.file import StoreFile

MAX_PAGES = 10_000
MAX_TOOLS = 50_000
MAX_EVENT_BYTES = 64 * 2**20  # One page of tools.
PARTS = ("description", "schema", "annotations")
LAST_CATALOG = """
    select name, description, input_schema, annotations from definitions
    where definition_hash in (
        select unnest(definition_hashes) from menus
        where menu_hash = (
            select menu_hash from catalogs where server = ? and agent is not distinct from ?
            order by taken_at desc nulls last, origin limit 1
        )
    )
"""


class Listing(NamedTuple):
    origin: str  # The host or the program's name: a URL's path and a command's arguments can hold credentials.
    server: str
    tools: list[dict[str, Any]]


class Change(NamedTuple):
    tool: str
    change: str  # added, removed or reworded
    parts: list[str]  # What differs in a reworded tool.


def list_tools(target: str | Sequence[str], headers: Mapping[str, str], timeout: float) -> Listing:
    """`target` is a URL, or a command: one line, or a list of words."""
    if find_spec("mcp") is None:
        raise ToolsiftError("Reading a live server needs the MCP SDK: pip install 'toolsift[mcp]'.")
    try:
        session = _Session(shlex.split(target) if isinstance(target, str) else target, headers)
    except ValueError as error:
        raise ToolsiftError(f"The URL or command is not valid: {error}.") from error
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # It logs a traceback for each error that it raises.
    try:
        return _run(asyncio.wait_for(session.list_tools(), timeout))
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, TimeoutError):
            advice = "Check that it is an MCP server, or raise --timeout."
            raise ToolsiftError(f"{session.origin}: no tool list within {timeout:g} s. {advice}") from None
        raise ToolsiftError(f"{session.origin}: {session.explain(cause)}") from None


def _run(work: Coroutine[Any, Any, Listing]) -> Listing:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:  # A notebook has a loop of its own.
        return pool.submit(asyncio.run, work).result()


class _Session:
    def __init__(self, target: Sequence[str], headers: Mapping[str, str]) -> None:
        self._target = target
        self._headers = dict(headers)
        self._status = 0  # Of the last HTTP response, which the SDK's errors leave out.
        self._is_url = len(target) == 1 and target[0].lower().startswith(("http://", "https://"))
        if not target or (headers and not self._is_url):
            raise ToolsiftError("Name an http(s) URL, or a command after `--`. Only a URL takes --header.")
        self.origin = urlsplit(target[0]).netloc.rpartition("@")[2] if self._is_url else Path(target[0]).name

    async def list_tools(self) -> Listing:
        from mcp import Client

        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(await self._transport(stack)))
            tools: list[dict[str, Any]] = []
            cursors: set[str] = set()
            cursor = None
            while client.server_capabilities.tools is not None:
                page = await client.list_tools(cursor=cursor)
                tools += [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools]
                if not (cursor := page.next_cursor):
                    break
                if cursor in cursors or len(cursors) >= MAX_PAGES or len(tools) > MAX_TOOLS:
                    raise ToolsiftError(
                        f"its tool list does not end (a repeated cursor, or over {MAX_PAGES:,} pages or "
                        f"{MAX_TOOLS:,} tools), so nothing was stored. Fix the server's paging."
                    )
                cursors.add(cursor)
            return Listing(self.origin, (client.server_info and client.server_info.name) or self.origin, tools)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        first, *arguments = self._target
        if not self._is_url:
            # The command gets the environment that a shell would give it; servers read their keys there.
            return stdio_client(StdioServerParameters(command=first, args=arguments, env=dict(os.environ)))
        if urlsplit(first).path.rstrip("/").endswith("/sse"):
            return sse_client(first, headers=self._headers, max_sse_event_size=MAX_EVENT_BYTES)

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        http = httpx2.AsyncClient(headers=self._headers, timeout=None, event_hooks={"response": [note_status]})
        await stack.enter_async_context(http)
        return streamable_http_client(first, http_client=http, max_sse_event_size=MAX_EVENT_BYTES)

    def explain(self, error: BaseException) -> str:
        if isinstance(error, ToolsiftError):
            return str(error)
        status = getattr(getattr(error, "response", None), "status_code", self._status)
        if status in (401, 403):
            return (
                f"refused the request with HTTP {status}. Pass its credentials: --header 'Authorization: Bearer ...'."
            )
        if status >= 300:
            return f"answered HTTP {status}. Check the URL: most servers' ends in /mcp."
        if isinstance(error, OSError) and not self._is_url:
            return f"cannot be started ({error.strerror}). Give the command and its arguments as separate words."
        [cause] = Masker(MaskingSettings()).mask_all([str(error) or type(error).__name__])
        advice = (
            "Check the URL, and that it is running." if self._is_url else "Check that the command serves MCP on stdio."
        )
        return f"gave no tool list ({cause[:300]}). {advice}"


def store_listing(store: StoreFile, masking: MaskingSettings, listing: Listing, agent: str | None) -> list[Change]:
    """Store it as of now. Returns how it differs from the last catalog of that server and agent."""
    sealer = Sealer(store.key, masking)
    sealer.origin = listing.origin
    try:
        sealer.add(Catalog(read_menu(listing.tools) or Menu(()), listing.server, agent, time.time_ns()))
    except BadRecord as error:
        raise ToolsiftError(f"{listing.origin}: its tool list was not stored: {error}.") from error
    batch = sealer.take()
    with store.reading() as connection:
        before = {name: parts for name, *parts in connection.execute(LAST_CATALOG, [listing.server, agent]).fetchall()}
    commit(store, Arrivals([batch]))
    now = {row[1]: row[3:6] for row in batch.definitions}
    changes = [Change(name, "added", []) for name in now.keys() - before.keys()]
    changes += [Change(name, "removed", []) for name in before.keys() - now.keys()]
    for name in now.keys() & before.keys():
        pairs = zip(PARTS, _comparable(before[name]), _comparable(now[name]), strict=True)
        if parts := [part for part, old, new in pairs if old != new]:
            changes.append(Change(name, "reworded", parts))
    return sorted(changes, key=lambda change: (change.change, change.tool))


def _comparable(parts: Sequence[str | None]) -> list[Any]:
    """The order of a schema's keys is no change."""
    description, *documents = parts
    return [description or "", *(msgspec.json.decode(document or "{}") for document in documents)]


def as_file(listing: Listing, masking: MaskingSettings) -> str:
    """A `tools/list` result that `toolsift ingest` reads. It has no date, so that it changes only with the tools."""
    [masked] = Masker(masking).mask_all(
        [msgspec.json.encode({"server": listing.server, "tools": listing.tools}).decode()]
    )
    return msgspec.json.format(masked) + "\n"
