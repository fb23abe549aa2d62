"""Messages of every provider and framework, as one flat list of items."""

from typing import Any

import msgspec

from toolsift_ingest.read.messages.convention import read_conventional
from toolsift_ingest.read.messages.parts import read_call, read_part
from toolsift_ingest.read.messages.results import read_result
from toolsift_ingest.read.messages.values import (
    JSON_TEXT,
    UNDECODABLE,
    RecentlyRead,
    as_text,
    first,
    is_cut,
    is_hidden,
    label,
    parse_json,
)
from toolsift_ingest.records import Item, ItemKind

# A role, LangChain type or LangChain class in lower case, and what its plain content is.
ROLES: dict[str, ItemKind] = {
    **dict.fromkeys(("system", "developer", "system_input", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "user_input", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "aimessage", "aimessagechunk", "tool-call"), "assistant"),
    "model_output": "assistant",
    **dict.fromkeys(("tool", "function", "ipython", "toolmessage", "functionmessage", "tool-response"), "result"),
}
# The keys under which a body holds its messages, and whose they are unless they say. None keeps the default.
_HOLDERS: dict[str, ItemKind | None] = {
    "choices": "assistant",
    "candidates": "assistant",
    "generations": "assistant",
    "output": "assistant",
    "messages": None,
    "message": None,
    "contents": None,
}
_ALTERNATIVES = ("choices", "candidates")
_CALL_LISTS = frozenset({"tool_calls", "toolCalls", "invalid_tool_calls", "function_call", "additional_kwargs"})
_MAX_DEPTH = 12

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_recent: RecentlyRead[list[Item]] = RecentlyRead(4 * 2**20)


def read_messages(value: Any, default_role: str = "user") -> list[Item]:
    """The items of a message, a list of messages or parts, or a provider's response. Plain text is one message.

    Reasoning is left out. Text that a length limit cut gives nothing, as does a placeholder.
    """
    kind = ROLES.get(default_role.lower(), "user")
    items: list[Item] = []
    if not isinstance(value, JSON_TEXT):
        _add(items, value, kind, 0)
        return items
    try:
        messages = _split(value)
    except UNDECODABLE:
        parsed = parse_json(value, value if isinstance(value, str) else None)
        if isinstance(parsed, str) and (is_hidden(parsed) or is_cut(parsed)):
            return items
        _add(items, parsed if parsed is None or isinstance(parsed, dict | list | str) else as_text(parsed), kind, 0)
        return items
    for text in map(bytes, messages):
        known = _recent.get((kind, text))
        if known is None:
            known = read_conventional(b"[%b]" % text) or []
            if not known:
                _add(known, parse_json(text), kind, 1)
            _recent.keep((kind, text), len(text), known)
        items += known
    return items


def read_content(content: Any, kind: ItemKind) -> list[Item]:
    """The items of one message's content, which is a text or its parts."""
    items: list[Item] = []
    if isinstance(content, list):
        _add_parts(items, content, kind)
    elif isinstance(content, dict):
        _add_parts(items, [content], kind)
    elif isinstance(content, str):
        if content:
            items.append(Item(kind, None if is_hidden(content) else content))
    elif kind != "assistant":
        items.append(Item(kind, None if content is None else as_text(content)))
    return items


def _add(items: list[Item], value: Any, kind: ItemKind, depth: int) -> None:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        _add_object(items, value, kind, depth + 1)
    elif isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:  # LangChain's (role, text).
            _add_message(items, {"content": value[1]}, ROLES[value[0]])
            return
        for entry in value:
            _add(items, entry, kind, depth + 1)
    elif isinstance(value, str):
        _add_message(items, {"content": value}, kind)


def _add_object(items: list[Item], value: dict[str, Any], kind: ItemKind, depth: int) -> None:
    role, shape = value.get("role"), value.get("type")
    if isinstance(role, str) and "message" not in value:
        _add_message(items, value, ROLES.get(role) or ROLES.get(role.lower().removeprefix("messagerole."), kind))
    elif shape == "constructor" and isinstance(value.get("kwargs"), dict):  # LangChain, serialised.
        path = value.get("id")
        name = str(path[-1]).lower() if isinstance(path, list) and path else ""
        _add(items, value["kwargs"], ROLES.get(name, kind), depth)
    elif isinstance(shape, str) and shape.lower() in ROLES and ("content" in value or "data" in value):
        data = value.get("data")
        _add_message(items, data if isinstance(data, dict) else value, ROLES[shape.lower()])
    elif (key := _holder(value)) is not None:
        held = value[key]
        if key in _ALTERNATIVES and isinstance(held, list):
            held = held[:1]  # An agent goes on with one of the alternatives.
        _add(items, held, _HOLDERS[key] or kind, depth)
    elif shape is None and isinstance(content := value.get("content"), dict) and "parts" in content:
        _add(items, content, kind, depth)  # A Gemini candidate, or ADK's response.
    elif shape in (None, "message") and not value.keys().isdisjoint(("content", "parts", "tool_calls", "toolCalls")):
        _add_message(items, value, "assistant" if value.get("kind") == "response" else kind)
    else:
        _add_parts(items, [value], kind)


def _holder(value: dict[str, Any]) -> str | None:
    if (
        "call_id" in value
        or value.keys().isdisjoint(_HOLDERS)
        or str(value.get("type")).endswith(("_call", "_output", "-result"))
    ):
        return None  # The `output` of these is a tool's.
    return next((key for key in _HOLDERS if isinstance(value.get(key), dict | list)), None)


def _add_message(items: list[Item], message: dict[str, Any], kind: ItemKind) -> None:
    content = message.get("parts") or first(message, "content", "blocks", "refusal", "text")
    if isinstance(content, dict) and "parts" in content:
        content, kind = content["parts"], ROLES.get(str(content.get("role")), kind)
    if kind == "result":
        _add_tool_message(items, message, content)
        return
    start = len(items)
    items += read_content(content, kind)
    if not _CALL_LISTS.isdisjoint(message) and (calls := _listed_calls(message)):
        # LangChain and OpenInference write a call both among the parts and in the list.
        listed = {call.call_id or call.tool for call in calls}
        items[start:] = [i for i in items[start:] if i.kind != "call" or listed.isdisjoint((i.call_id, i.tool))]
        items += calls


def _listed_calls(message: dict[str, Any]) -> list[Item]:
    listed = parse_json(message.get("tool_calls") or message.get("toolCalls") or [])
    listed = list(listed) if isinstance(listed, list) else [listed]
    if isinstance(invalid := message.get("invalid_tool_calls"), list):
        listed += invalid
    if not listed and (single := message.get("function_call")):
        listed = [single]
    if not listed and isinstance(extra := message.get("additional_kwargs"), dict):
        return _listed_calls({key: extra.get(key) for key in ("tool_calls", "function_call")})
    return [call for entry in listed if isinstance(entry, dict) and (call := read_call(entry))]


def _add_tool_message(items: list[Item], message: dict[str, Any], content: Any) -> None:
    call_id = label(first(message, "tool_call_id", "toolCallId", "call_id", "tool_use_id"))
    if call_id is None and isinstance(extra := message.get("additional_kwargs"), dict):
        call_id = label(extra.get("tool_call_id"))
    if call_id is None and isinstance(content, list):
        parts = (read_part(part) for part in content if isinstance(part, dict))
        if steps := [item for part in parts if isinstance(part, list) for item in part]:
            items += steps
            return
        if "parts" in message or "blocks" in message:
            texts: list[Item] = []
            _add_parts(texts, content, "user")
            content = texts[0].content if texts else None
    items.append(
        read_result(
            content,
            call_id=call_id or label(message.get("id")),
            tool=label(first(message, "name", "tool_name", "toolName")),
            is_error=message.get("status") == "error" or first(message, "is_error", "isError") is True,
        )
    )


def _add_parts(items: list[Item], parts: list[Any], kind: ItemKind) -> None:
    """Neighbouring texts become one item, so that a message reads the same however it was split."""
    texts: list[str | None] = []
    for part in parts:
        read = read_part(part) if isinstance(part, dict) else part if isinstance(part, str) else []
        if isinstance(read, str) and isinstance(part, dict) and part.get("part_kind") == "system-prompt":
            read = [Item("system", read)]
        if not isinstance(read, list):
            if read != "":
                texts.append(read)
        elif read:
            if texts:
                items.append(_join(texts, kind))
                texts = []
            items += read
    if texts:
        items.append(_join(texts, kind))


def _join(texts: list[str | None], kind: ItemKind) -> Item:
    return Item(kind, "\n".join(text for text in texts if text) or None)
