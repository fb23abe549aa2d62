"""A request to a model and its response, as the provider's API carried them."""

import re
from typing import Any

import msgspec
from msgspec import structs

from toolsift_ingest.read.messages.items import read_messages
from toolsift_ingest.read.messages.menus import read_menu
from toolsift_ingest.read.messages.usage import read_usage
from toolsift_ingest.read.messages.values import JSON_TEXT, UNDECODABLE, first, label, mapping, parse_json
from toolsift_ingest.records import Item, Menu, Usage

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_HISTORY_KEYS = ("messages", "input", "contents", "prompt")
_MENU_KEYS = ("tools", "functions")
_SETTINGS_KEYS = ("config", "toolConfig")  # Gemini's SDK and Bedrock keep some of the above in these.
_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata", "token_usage", "tokenUsage")
_RESPONSE_KEYS = frozenset(
    {"choices", "candidates", "generations", "output", "stop_reason", "model_version", "done", *_USAGE_KEYS}
)
# Items of the Responses API that add tools in the middle of a conversation.
_ADDS_TOOLS = ("additional_tools", "tool_search_output")
_MAY_ADD_TOOLS = re.compile("|".join(_ADDS_TOOLS).encode())

_NO_TOOLS = Menu(())
_UNRECORDED_TOOLS = Menu((), is_partial=True)

_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Exchange(msgspec.Struct):
    """What the two bodies say. `model` is the one that answered, where the response names it."""

    model: str | None
    history: list[Item]
    output: list[Item]
    menu: Menu | None
    usage: Usage | None
    response_id: str | None
    previous_response_id: str | None


def read_exchange(request: Any, response: Any = None) -> Exchange:
    """Read a request body (or a bare list of messages) and its response body. Either may be missing."""
    asked = _request_fields(request)
    response = parse_json(response, response if isinstance(response, str) else None)
    answered = _response_fields(response)
    for key in _SETTINGS_KEYS:
        asked = mapping(asked.get(key)) | asked if key in asked else asked

    history = read_messages(_first_recorded(asked, _HISTORY_KEYS))
    if (system := _first_recorded(asked, _SYSTEM_KEYS) or answered.get("instructions")) and history:
        history = [Item("system", item.content) for item in _read_field(system)] + history
    output = read_messages(response, "assistant")

    menu = read_menu(_first_recorded(asked, _MENU_KEYS) or answered.get("tools") or None)
    if added := _added_tools(asked.get("input")) + _added_tools(answered.get("output")):
        menu = _with_added(menu or _NO_TOOLS, added)
    model = _label(asked, "model") or _label(asked, "modelId")
    if menu is None and model and history:
        # A whole body without tools offered none, unless a call shows that the logger left them out.
        has_calls = any(item.kind in ("call", "result") for item in (*history, *output))
        menu = _UNRECORDED_TOOLS if has_calls else _NO_TOOLS
    return Exchange(
        model=label(first(answered, "model", "modelVersion", "model_version", "model_name")) or model,
        history=history,
        output=output,
        menu=menu,
        usage=read_usage(first(answered, *_USAGE_KEYS) or (answered if "eval_count" in answered else None)),
        response_id=label(first(answered, "id", "responseId", "response_id")),
        previous_response_id=_label(asked, "previous_response_id") or label(answered.get("previous_response_id")),
    )


def _added_tools(items: Any) -> list[Any]:
    if isinstance(items, msgspec.Raw):
        items = parse_json(items) if _MAY_ADD_TOOLS.search(items) else None
    if not isinstance(items, list):
        return []
    return [item.get("tools") for item in items if isinstance(item, dict) and item.get("type") in _ADDS_TOOLS]


def _with_added(menu: Menu, tools: list[Any]) -> Menu:
    """A deferred tool that a search has loaded is part of the prompt from then on."""
    added = read_menu([listed for listed in tools if listed]) or _NO_TOOLS
    definitions = {(entry.server, entry.name): entry for entry in menu.definitions}
    definitions |= {
        (entry.server, entry.name): structs.replace(entry, is_deferred=False) for entry in added.definitions
    }
    return Menu(tuple(definitions.values()), menu.is_partial or added.is_partial)


def _request_fields(request: Any) -> dict[str, Any]:
    """The body's fields. Those of JSON text stay text, so that repeated messages and tools are not parsed again."""
    if isinstance(request, JSON_TEXT):
        try:
            fields: dict[str, Any] = _split_fields(request)
        except UNDECODABLE:
            fields = mapping(request) if isinstance(request, str) and request.startswith("{") else {}
    else:
        fields = request if isinstance(request, dict) else {}
    return fields if fields and "role" not in fields else {"messages": request}


def _response_fields(response: Any) -> dict[str, Any]:
    if not isinstance(response, dict) or _RESPONSE_KEYS.isdisjoint(response):
        return {}  # A message or a structured answer, whose `id` or `model` is not the response's.
    if "generations" not in response:
        return response
    # LangChain keeps the provider's own fields in the message's metadata, or beside the generations.
    message = response["generations"]
    while isinstance(message, list) and message:
        message = message[0]
    for key in ("message", "kwargs"):
        message = mapping(message).get(key, message)
    message = mapping(message)
    usage = {"usage": message["usage_metadata"]} if message.get("usage_metadata") else {}
    return mapping(response.get("llm_output")) | mapping(message.get("response_metadata")) | usage


def _first_recorded(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = fields.get(key)
        if value is not None and not (isinstance(value, msgspec.Raw) and len(value) == 4 and bytes(value) == b"null"):
            return value
    return None


def _read_field(value: Any) -> list[Item]:
    return read_messages({"content": value} if isinstance(value, str) else value, "system")


def _label(fields: dict[str, Any], key: str) -> str | None:
    value = fields.get(key)
    return label(parse_json(value) if isinstance(value, msgspec.Raw) else value)
