"""Reads the tool list of a live MCP server through the official SDK, and stores it as a dated catalog."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from toolsift_ingest.engine.commit import store_records
from toolsift_ingest.errors import BadRecord, ToolsiftError
from toolsift_ingest.live.upstream import Pages, Upstream, first_cause
from toolsift_ingest.masking import Masker, MaskingSettings
from toolsift_ingest.read.messages import read_menu
from toolsift_ingest.records import Catalog, Menu
from toolsift_ingest.store.file import StoreFile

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
    origin: str
    server: str
    tools: list[dict[str, Any]]


class Change(NamedTuple):
    tool: str
    change: str  # added, removed or reworded
    parts: list[str]  # What differs in a reworded tool.


def list_tools(upstream: Upstream, timeout: float) -> Listing:
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # It logs a traceback for each error that it raises.
    try:
        return _run(asyncio.wait_for(_list_tools(upstream), timeout))
    except Exception as error:
        if isinstance(first_cause(error), TimeoutError):
            advice = "Check that it is an MCP server, or raise --timeout."
            raise ToolsiftError(f"{upstream.origin}: no tool list within {timeout:g} s. {advice}") from None
        raise ToolsiftError(upstream.explain(error, "gave no tool list")) from None


def _run(work: Coroutine[Any, Any, Listing]) -> Listing:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:  # A notebook has a loop of its own.
        return pool.submit(asyncio.run, work).result()


async def _list_tools(upstream: Upstream) -> Listing:
    from mcp import Client

    async with Client(upstream.connect()) as client:
        pages, cursor = Pages(), None
        while client.server_capabilities.tools is not None:
            page = await client.list_tools(cursor=cursor)
            if not (cursor := pages.add(page.model_dump(mode="json", by_alias=True, exclude_unset=True))):
                break
        return Listing(
            upstream.origin, (client.server_info and client.server_info.name) or upstream.origin, pages.tools
        )


def store_listing(store: StoreFile, masking: MaskingSettings, listing: Listing, agent: str | None) -> list[Change]:
    """Store it as of now. Returns how it differs from the last catalog of that server and agent."""

    def last_catalog() -> dict[str, list[str | None]]:
        with store.reading() as connection:
            return {
                name: parts for name, *parts in connection.execute(LAST_CATALOG, [listing.server, agent]).fetchall()
            }

    before = last_catalog()
    try:
        catalog = Catalog(read_menu(listing.tools) or Menu(()), listing.server, agent, time.time_ns())
        store_records(store, masking, [catalog], listing.origin)
    except BadRecord as error:
        raise ToolsiftError(f"{listing.origin}: its tool list was not stored: {error}.") from error
    now = last_catalog()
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
