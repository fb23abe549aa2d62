"""What a Codex rollout says of a call beside the model's own items: the event at its end, and its result's header."""

import re
from typing import Any, NamedTuple

from msgspec import structs

from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.menus import server_name
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.records import Item

# The kind of a completed item, by the event that earlier versions write in its place.
_EARLIER_EVENTS = {
    "mcp_tool_call_end": "McpToolCall",
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
    "web_search_end": "WebSearch",
}
ENDING_EVENTS = ("item_completed", *_EARLIER_EVENTS)
# Codex's own tools, and the fields of their items that were arguments.
_BUILT_IN = {
    "FileChange": ("apply_patch", ("changes",)),
    "ImageView": ("view_image", ("path",)),
    "WebSearch": ("web_search", ("query",)),
}
_NAMED_KINDS = ("McpToolCall", "DynamicToolCall", "CollabAgentToolCall")

_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines|Exit code|Process|Script)\b.*\n)+"
    r"Output:(?:\n\n?|$)"
)
_PASSING_LINES = ("Chunk ID", "Wall time", "Original token count")  # They make equal results differ.
_FAILED_HEADER = re.compile(r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed)", re.MULTILINE)
_FAILED_JSON = re.compile(r'"metadata": ?\{"exit_code": ?-?[1-9][^{}]*\}\}$')
# How Codex answers a call that it could not run.
_NOT_RUN = re.compile(
    r"(?:apply_patch|exec_command|write_stdin)(?: verification)? failed|failed to parse function arguments"
    r"|unsupported (?:custom tool )?call|tool call error|(?:patch|exec command) rejected"
)


class Ending(NamedTuple):
    kind: str
    call: Item
    result: Item
    duration_ns: int | None


def read_ending(event: dict[str, Any]) -> Ending | None:
    """The call that an event says has ended. None for any other event."""
    item = mapping(event.get("item")) if event.get("type") == "item_completed" else event
    kind = _EARLIER_EVENTS.get(str(item.get("type")), str(item.get("type")))
    call_id = label(first(item, "call_id", "id"))
    if call_id is None or (call := _read_call(kind, item | mapping(item.get("invocation")), call_id)) is None:
        return None
    outcome = item.get("result")
    error = item.get("error") or mapping(outcome).get("Err")
    exit_code = int(item.get("exit_code") or 0)
    has_failed = item.get("status") in ("failed", "declined") or item.get("success") is False or exit_code
    content = (
        (mapping(error).get("message") or error)
        or mapping(outcome).get("Ok", outcome)
        or _text_of(item.get("content_items"))
        or (item.get("stderr") if has_failed and kind == "FileChange" else None)
        or first(item, "aggregated_output", "stdout", "results")
    )
    if exit_code:
        content = f"Process exited with code {exit_code}\nOutput:\n{content or ''}"
    result = read_result(content, call_id=call_id, is_error=bool(has_failed or error))
    duration = mapping(item.get("duration"))
    return Ending(kind, call, result, int(duration["secs"]) * 10**9 + int(duration["nanos"]) if duration else None)


def _read_call(kind: str, item: dict[str, Any], call_id: str) -> Item | None:
    if kind in _NAMED_KINDS:
        tool, server = label(item.get("tool")), server_name(first(item, "server", "namespace"))
        return Item("call", read_arguments(item.get("arguments") or {}), call_id, tool, False, server) if tool else None
    if kind in _BUILT_IN:
        tool, keys = _BUILT_IN[kind]
        return Item("call", {key: item.get(key) for key in keys}, call_id, tool)
    if kind != "CommandExecution" or item.get("source") == "user_shell":
        return None
    if item.get("source") == "unified_exec_interaction":
        return Item("call", {"chars": item.get("interaction_input")}, call_id, "write_stdin")
    command = item.get("command")
    if isinstance(command, list):  # Codex hands the model's command to a shell.
        command = command[-1] if len(command) > 2 and command[-2].startswith(("-", "/")) else " ".join(command)
    return Item("call", {"cmd": command}, call_id, "exec_command")


def _text_of(blocks: Any) -> str:
    return "\n".join(str(mapping(block).get("text") or "") for block in blocks or ())


def read_output(result: Item) -> Item:
    """A result without the timings that Codex puts above it, and marked where Codex says that it failed."""
    text: str = result.content
    if header := _HEADER.match(text):
        kept = [line for line in header[0].splitlines() if line and not line.startswith(_PASSING_LINES)]
        if len(kept) == 1:  # An MCP server's answer.
            return read_result(text[header.end() :], call_id=result.call_id, tool=result.tool, is_error=result.is_error)
        has_failed = _FAILED_HEADER.search(header[0]) is not None
        text = "\n".join([*kept, text[header.end() :]])
    else:
        has_failed = bool(_NOT_RUN.match(text) or _FAILED_HEADER.match(text) or _FAILED_JSON.search(text[-120:]))
    return structs.replace(result, content=text, is_error=result.is_error or has_failed)
