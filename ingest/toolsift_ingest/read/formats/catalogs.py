"""Tool catalogs: an MCP `tools/list` result, or an array of definitions in any provider's shape."""

import re
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.labels import read_name
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.formats.unplaced import holds_calls
from toolsift_ingest.read.messages import read_menu
from toolsift_ingest.read.messages.menus import SCHEMA_KEYS
from toolsift_ingest.read.messages.values import first
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Catalog, Definition, Menu
from toolsift_ingest.times import parse_time

_LIST_KEYS = ("tools", "functionDeclarations", "function_declarations", "functions")
# A provider's own tools are defined by their type alone.
_BUILT_IN_TYPE = re.compile(
    r"\w+_20\d{6}|(web_search|computer)\w*|(file|tool)_search|(local_)?shell|code_interpreter|image_generation"
    r"|apply_patch|mcp(_toolset)?"
)
_CALL_FIELDS = frozenset({"result", "error", "conversation"})


class Catalogs(Reader):
    """Joins the pages and single definitions of a file into one catalog for each server, agent and time."""

    name = "catalog"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._tools: dict[tuple[str | None, str | None, int | None], dict[str, Definition]] = {}
        self._partial: set[tuple[str | None, str | None, int | None]] = set()

    def recognises(self, document: Document) -> bool:
        if isinstance(first(_unwrap(document), *_LIST_KEYS), list):
            return document.keys().isdisjoint(("tool", "tool_name", "arguments")) and not _holds_a_trace(document)
        if _BUILT_IN_TYPE.fullmatch(str(document.get("type"))):
            return find_fields(document).keys() <= {"tool", "server", "environment"}
        return _is_definition(document)

    def read(self, document: Document) -> Records:
        listing = _unwrap(document)
        tools = first(listing, *_LIST_KEYS)
        fields = find_fields(document if tools is not None else {"server": first(document, "server", "server_name")})
        server = read_name(fields.get("server")) or read_name(fields.get("tool"))  # A list's "name" is its server's.
        menu = read_menu(tools if isinstance(tools, list) else [document])
        if menu is None or (menu.is_partial and not menu.definitions):
            raise BadRecord("no tool in it has a name")
        agent, taken_ns = read_name(fields.get("agent")), parse_time(fields.get("time"), self.options.timezone)
        for definition in menu.definitions:
            self._tools.setdefault((definition.server or server, agent, taken_ns), {})[definition.name] = definition
        if not menu.definitions:
            self._tools.setdefault((server, agent, taken_ns), {})
        if menu.is_partial or listing.get("nextCursor"):
            self._partial.add((server, agent, taken_ns))
        elif tools is not None:
            self._partial.discard((server, agent, taken_ns))
        return [BadRecord("a tool in it has no name; the others were loaded")] if menu.is_partial else []

    def finish(self) -> Records:
        for scope, tools in self._tools.items():
            yield Catalog(Menu(tuple(tools.values()), is_partial=scope in self._partial), *scope)


def _holds_a_trace(document: Document) -> bool:
    """A trace of an unknown format may list its tools too."""
    entries = (value[0] for value in document.values() if isinstance(value, list) and value)
    has_messages = any(isinstance(entry, dict) and ("role" in entry or "from" in entry) for entry in entries)
    return has_messages or holds_calls({key: value for key, value in document.items() if key not in _LIST_KEYS})


def _unwrap(document: Document) -> Document:
    result = document.get("result")
    return result if isinstance(result, dict) and "tools" in result and "name" not in document else document


def _is_definition(document: dict[str, Any]) -> bool:
    """A call also has a name and may have `parameters`, but those are values and not a schema."""
    wrapped = first(document, "function", "toolSpec", "custom")
    tool = wrapped if isinstance(wrapped, dict) else document
    if "name" not in tool or "arguments" in tool:
        return False
    schema = first(tool, *SCHEMA_KEYS)
    if "inputSchema" in tool or "input_schema" in tool:
        return True
    if not _CALL_FIELDS.isdisjoint(find_fields(document)):
        return False
    if isinstance(schema, dict) and schema:
        return isinstance(schema.get("properties"), dict) or str(schema.get("type")).lower() in ("object", "dict")
    return "description" in tool or (document.get("type") == "function" and "id" not in document)
