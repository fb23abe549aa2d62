"""The pieces of a message: text, a call, a result, or media. A Responses item is read as one of these too."""

from typing import Any

from toolsift_ingest.read.messages.menus import server_name
from toolsift_ingest.read.messages.results import MEDIA_BLOCKS, read_result
from toolsift_ingest.read.messages.values import (
    JSON_TEXT,
    first,
    is_cut,
    is_hidden,
    label,
    mapping,
    parse_beginning,
    parse_json,
)
from toolsift_ingest.records import Item

TEXT_PARTS = frozenset({"text", "input_text", "output_text", "refusal", "user-prompt", "system-prompt"})
CALL_PARTS = frozenset(
    {"tool_call", "server_tool_call", "invalid_tool_call"}  # GenAI and LangChain.
    | {"tool_use", "server_tool_use", "mcp_tool_use"}  # Anthropic.
    | {"function", "function_call", "custom", "custom_tool_call"}  # OpenAI.
    | {"tool-call", "builtin-tool-call"}  # The AI SDK and Pydantic AI.
)
RESULT_PARTS = frozenset(
    {"tool_call_response", "server_tool_call_response", "tool_result", "function_result", "function_call_result"}
    | {"tool-result", "tool-error", "tool-return", "builtin-tool-return", "retry-prompt", "tool_search_output"}
)
_FAILED_PARTS = frozenset({"tool-error", "retry-prompt"})
# Tools built into the Responses API are called by an item `<tool>_call`. These keys hold its arguments and result.
_BUILT_IN_ARGUMENTS = ("arguments", "action", "actions", "operation", "queries", "code")
_BUILT_IN_RESULTS = ("output", "outputs", "results", "error")
# Gemini and Bedrock name a part by its key.
_CALL_KEYS = ("functionCall", "function_call", "toolUse")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")
_PART_KEYS = frozenset({"text", "reasoningContent", *_CALL_KEYS, *_RESULT_KEYS, *MEDIA_BLOCKS})
_PART_TYPES = frozenset({"text", "input_text", "output_text", "thinking", "tool_use", "tool_result", "image_url"})
_SERVER_KEYS = ("namespace", "server_label", "server_name")
_RESULT_FIELDS = ("response", "result", "output", "content", "error", "tools", "server_tool_call_response")


def read_arguments(value: Any) -> Any:
    """A call's arguments, parsed. Text that is no JSON object or list stays text; a placeholder is None."""
    if not isinstance(value, JSON_TEXT):
        return value
    parsed = parse_json(value, value)
    if isinstance(parsed, (dict, list)):
        return parsed
    if not isinstance(parsed, str):
        return {} if parsed is None else value if isinstance(value, str) else bytes(value).decode(errors="replace")
    if is_hidden(parsed):
        return None
    if not parsed.strip():
        return {}  # What several providers write for a tool that takes nothing.
    inner = parse_json(parsed) if parsed is not value else None  # Some emitters encode the provider's JSON again.
    return inner if isinstance(inner, dict) else parsed


def read_call(call: dict[str, Any]) -> Item | None:
    """A call in any provider's shape. None where it names no tool."""
    details = first(call, "function", "custom")
    if not isinstance(details, dict):
        details = call
    tool = label(details.get("name") or first(details, "toolName", "tool_name") or call.get("name"))
    if tool is None:
        return None
    arguments = first(details, "arguments", "input", "args", "tool_kwargs", "server_tool_call")
    if not isinstance(arguments, dict):
        is_free_form = call.get("type") in ("custom", "custom_tool_call") and isinstance(arguments, str)
        arguments = arguments if is_free_form and not is_hidden(arguments) else read_arguments(arguments)
    call_id = first(call, "call_id", "toolCallId", "tool_call_id", "toolUseId", "callId", "id")
    return Item("call", arguments, label(call_id), tool, False, _server_of(call))


def _server_of(call: dict[str, Any]) -> str | None:
    return None if call.keys().isdisjoint(_SERVER_KEYS) else server_name(first(call, *_SERVER_KEYS))


def holds_parts(text: Any) -> bool:
    """Whether a message's text is really its list of parts, which some libraries write as JSON."""
    if not isinstance(text, str) or not text.startswith('[{"'):
        return False
    parts = parse_beginning(text) if is_cut(text) else parse_json(text)
    return isinstance(parts, list) and any(map(_is_part, parts))


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    return str(part.get("type")) in _PART_TYPES or (len(part) == 1 and not _PART_KEYS.isdisjoint(part))


def read_part(part: dict[str, Any]) -> list[Item] | str | None:
    """The calls and results in a part, or its text. None is text that was not recorded."""
    kind = part.get("type") or part.get("part_kind") or part.get("block_type")
    if not isinstance(kind, str):
        return _read_keyed_part(part)
    if kind in TEXT_PARTS:
        text = first(part, "text", "content", "refusal")
        if isinstance(text, dict):
            text = text.get("value")
        return text if isinstance(text, str) and not is_hidden(text) else None
    if kind in CALL_PARTS:
        call = read_call(part)
        return [call] if call else []
    if kind in RESULT_PARTS or kind.endswith(("_tool_result", "_call_output")) or _is_built_in_result(kind, part):
        return [_read_result_part(part, is_error=kind in _FAILED_PARTS)]
    if kind.endswith("_call"):
        return _read_built_in_call(kind, part)
    return MEDIA_BLOCKS.get(kind, [])


def _is_built_in_result(kind: str, part: dict[str, Any]) -> bool:
    """Gemini's `google_search_result` answers a call. Anthropic's `search_result` is a document."""
    return kind.endswith("_result") and "call_id" in part


def _read_keyed_part(part: dict[str, Any]) -> list[Item] | str | None:
    if isinstance(details := first(part, *_CALL_KEYS), dict):
        call = read_call({"args": {}, **details} if "input" not in details else details)
        return [call] if call else []
    if isinstance(details := first(part, *_RESULT_KEYS), dict):
        response = details.get("response")
        if isinstance(response, dict) and response.keys() in ({"output"}, {"content"}):  # Gemini wants an object.
            details = {**details, "response": next(iter(response.values()))}
        return [_read_result_part(details, is_error=isinstance(response, dict) and response.keys() == {"error"})]
    if isinstance(text := part.get("text"), str):
        return [] if part.get("thought") else None if is_hidden(text) else text
    if "toolName" in part or isinstance(part.get("function"), dict):
        call = read_call(part)
        return [call] if call else []
    return next((MEDIA_BLOCKS[key] for key in part if key in MEDIA_BLOCKS and part[key]), [])


def _read_result_part(part: dict[str, Any], *, is_error: bool) -> Item:
    value = first(part, *_RESULT_FIELDS)
    if value is None and ("response" in part or "result" in part):
        value = "null"
    elif value is None and part.get("type") == "tool_result":
        value = ""  # Anthropic lets an empty result leave its content out.
    elif isinstance(value, dict) and str(value.get("type")).endswith("_tool_result_error"):
        is_error = True
    return read_result(
        value,
        call_id=label(first(part, "call_id", "tool_use_id", "toolCallId", "tool_call_id", "toolUseId", "callId", "id")),
        tool=label(first(part, "name", "toolName", "tool_name")),
        is_error=is_error or first(part, "is_error", "isError") is True or part.get("status") in ("error", "failed"),
    )


def _read_built_in_call(kind: str, item: dict[str, Any]) -> list[Item]:
    tool = label(item.get("name")) or kind.removesuffix("_call")
    call_id = label(first(item, "call_id", "id"))
    key = next((key for key in _BUILT_IN_ARGUMENTS if item.get(key) is not None), None)
    if key is None:
        arguments = None
    elif key == "arguments":
        arguments = read_arguments(item[key])
    else:
        arguments = item[key] if isinstance(item[key], dict) else {key: item[key]}
    items = [Item("call", arguments, call_id, tool, False, _server_of(item))]
    result = first(item, *_BUILT_IN_RESULTS)
    is_error = bool(item.get("error")) or item.get("status") == "failed"
    if result is not None or is_error:
        if is_error and mapping(result).get("message"):
            result = mapping(result)["message"]
        items.append(read_result(result, call_id=call_id, tool=tool, is_error=is_error))
    return items
