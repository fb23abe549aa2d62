"""Tool definitions in the shape of every provider and framework."""

import re
from typing import Any

from msgspec import structs

from toolsift_ingest.read.messages.values import (
    JSON_TEXT,
    RecentlyRead,
    first,
    is_cut,
    label,
    mapping,
    parse_beginning,
    parse_json,
)
from toolsift_ingest.records import Definition, Menu
from toolsift_ingest.words import snake_case

SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
    "params_json_schema",
    "json_schema",
    "args_schema",
    "schema",
)
_LIST_KEYS = ("tools", "functionDeclarations", "function_declarations", "functions")
_WRAPPER_KEYS = ("function", "toolSpec", "custom")
_EXTRA_KEYS = ("title", "outputSchema", "icons", "execution", "_meta")
_OWN_TYPES = (None, "function", "custom", "tool")
# Built into a provider's API under a type of their own, yet run by the application.
_CLIENT_RUN = ("bash", "text_editor", "computer", "memory", "local_shell", "shell", "apply_patch")
# Gemini names a built-in tool by its only key.
_GEMINI_TOOLS = frozenset(
    {"google_search", "google_search_retrieval", "code_execution", "url_context", "file_search", "google_maps"}
    | {"retrieval", "enterprise_web_search"}
)
# `web_search_preview_2025_03_11` is called as `web_search`, and `computer_use_preview` as `computer`.
_VERSION = re.compile(r"(_use)?(_preview)?(_\d{4}_?\d\d_?\d\d)?$")
_REPR = re.compile(r"^<|=")  # A Python object that a library could not serialise is no name.
_MAX_DEPTH = 6

_recent: RecentlyRead[Menu] = RecentlyRead(8 * 2**20)


def read_menu(value: Any) -> Menu | None:
    """The tools in a list of definitions or names, or in an object that holds one. None where it is no such thing.

    The menu is partial if the text was cut, an entry is unreadable, or an entry stands for tools that it does not list.
    """
    if not isinstance(value, JSON_TEXT):
        return _read(value)
    text = value if isinstance(value, str) else bytes(value)
    menu = _recent.get(text)
    if menu is None:
        parsed = parse_json(text)
        menu = _read_cut(str(text)) if parsed is None and is_cut(text) else _read(parsed)
        if menu is not None:
            _recent.keep(text, len(text), menu)
    return menu


def with_loaded(menu: Menu, tools: list[Any]) -> Menu:
    """A deferred tool that a search has loaded is part of the prompt from then on."""
    added = read_menu([listed for listed in tools if listed]) or Menu(())
    definitions = {(entry.server, entry.name): entry for entry in menu.definitions}
    definitions |= {
        (entry.server, entry.name): structs.replace(entry, is_deferred=False) for entry in added.definitions
    }
    return Menu(tuple(definitions.values()), menu.is_partial or added.is_partial)


def server_name(namespace: Any) -> str | None:
    """The server that a namespace stands for. `functions` is the one that tools are in by default."""
    name = label(namespace)
    return None if name in (None, "functions") else name.removeprefix("mcp__").removesuffix("__") or None


def _read_cut(text: str) -> Menu:
    menu = _read(parse_beginning(text))
    if menu is None or not menu.definitions:
        return Menu((), is_partial=True)
    *whole, last = menu.definitions
    return Menu((*whole, Definition(last.name, server=last.server)), is_partial=True)


def _name_before_cut(text: str) -> str | None:
    """For one definition that is a JSON text of its own."""
    definition = _read_definition(mapping(parse_beginning(text)), None) if is_cut(text) else None
    return definition.name if definition and not definition.is_hosted else None


def _read(value: Any) -> Menu | None:
    if not isinstance(value, dict | list):
        return None
    found: list[Definition | None] = []
    _add(found, value, None, 0)
    definitions = {(entry.server, entry.name): entry for entry in found if entry is not None}
    if not definitions and isinstance(value, dict) and (found or first(value, *_LIST_KEYS) is None):
        return None
    return Menu(tuple(definitions.values()), is_partial=any(entry is None for entry in found))


def _add(found: list[Definition | None], entry: Any, server: str | None, depth: int) -> None:
    """Append what `entry` defines. None stands for tools that cannot be known."""
    if isinstance(entry, str) and entry.lstrip().startswith(("{", "[")):
        entry = parse_json(entry) or _name_before_cut(entry)
    if depth > _MAX_DEPTH or not isinstance(entry, str | list | dict):
        found.append(None)
    elif isinstance(entry, str):
        found.append(Definition(entry, server=server) if label(entry) and not _REPR.search(entry) else None)
    elif isinstance(entry, list):
        for each in entry:
            _add(found, each, server, depth + 1)
    elif isinstance(listed := first(entry, *_LIST_KEYS), list):
        if entry.get("type") == "namespace":
            server = server_name(entry.get("name"))
        _add(found, listed, label(entry.get("server_label")) or server, depth + 1)
    elif entry.get("type") in ("mcp", "mcp_toolset", "mcp_server"):  # The provider fetches these tools from a server.
        server = label(first(entry, "server_label", "mcp_server_name", "name"))
        _add(found, entry.get("allowed_tools"), server, depth + 1)
    elif "cachePoint" not in entry:
        found.append(_read_definition(entry, server))


def _read_definition(entry: dict[str, Any], server: str | None) -> Definition | None:
    if isinstance(wrapped := first(entry, *_WRAPPER_KEYS), dict):
        entry = entry | wrapped
    kind = entry.get("type")
    schema = parse_json(first(entry, *SCHEMA_KEYS))
    if isinstance(schema, dict) and len(schema) == 1:  # Bedrock and the AI SDK wrap it.
        schema = parse_json(first(schema, "json", "jsonSchema")) or schema
    name = label(entry.get("name"))
    is_built_in = isinstance(kind, str) and kind not in _OWN_TYPES and schema is None
    if name is None:
        if is_built_in:
            name = _VERSION.sub("", str(kind), count=1)
        else:
            keys = (snake_case(key) for key in entry if entry[key] is not None)
            name, is_built_in = next((key for key in keys if key in _GEMINI_TOOLS), None), True
        if not name:
            return None
    description = entry.get("description")
    return Definition(
        name=name,
        description=description if description == "" else label(description),
        schema=schema if isinstance(schema, dict) else None,
        annotations=mapping(entry.get("annotations")) or None,
        server=label(first(entry, "server", "server_name", "server_label")) or server,
        is_deferred=first(entry, "defer_loading", "deferLoading") is True,
        is_hosted=is_built_in and not description and not str(kind).startswith(_CLIENT_RUN),
        is_free_form=kind == "custom" and schema is None,
        is_strict=entry.get("strict") is True,
        extras={key: entry[key] for key in _EXTRA_KEYS if entry.get(key) is not None} or None,
    )
