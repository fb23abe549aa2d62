"""A tool's result, out of the envelopes that frameworks put around it."""

import re
from typing import Any

from toolsift_ingest.read.messages.values import (
    JSON_TEXT,
    MAX_PLACEHOLDER,
    as_text,
    first,
    is_hidden,
    label,
    parse_json,
)
from toolsift_ingest.read.python_text import parse_python
from toolsift_ingest.records import Item

# A block's type, and the marker that stands for its bytes.
MEDIA_BLOCKS = {
    **dict.fromkeys(("image", "image_url", "input_image", "image-data", "image-url", "computer_screenshot"), "[image]"),
    **dict.fromkeys(("audio", "input_audio"), "[audio]"),
    **dict.fromkeys(("file", "input_file", "file-data", "file-url", "document", "video", "media"), "[file]"),
    **dict.fromkeys(("blob", "binary", "uri", "inline_data", "inlineData", "file_data", "fileData"), "[file]"),
}
_MEDIA_KEYS = frozenset({"data", "source", "image_url", "base64", "file_data", "file_id", "input_audio"})
_TEXT_BLOCKS = frozenset({"text", "input_text", "output_text"})
_TEXT_BLOCK_KEYS = frozenset({"type", "text", "annotations", "_meta", "meta", "id", "cache_control", "citations"})
_MCP_KEYS = frozenset(
    {"content", "isError", "is_error", "structuredContent", "structured_content", "_meta", "meta"}
    | {"resultType", "result_type", "status", "toolUseId"}  # The last two are those of Bedrock and Strands.
)
# The AI SDK's output types, and whether each is a failure.
_TYPED_OUTPUTS = {"json": False, "text": False, "content": False, "error-text": True, "error-json": True}

# Most results are no envelope, and their first key says so without parsing them.
_MAY_BE_WRAPPED = re.compile(
    r'\s*(?:\[\s*)?\{\s*"(?:type|text|json|image|content|result|lc|_?meta|is_?[eE]rror|structured_?[cC]ontent'
    r'|result_?[tT]ype|toolUseId|status|annotations)"'
)
# A ToolMessage as `str()` prints it, which older callback handlers record.
_LANGCHAIN_REPR = re.compile(r"content=(.*?) (?:name='[^' ]*' )?(?:id='[^' ]*' )?tool_call_id='([^' ]*)'", re.DOTALL)
_DATA_URL = re.compile(r"data:(\w+)/[\w.+-]+;base64,")
_MAY_BE_SPECIAL = re.compile(r"\s*[{[]|content=|data:")
_MAX_LAYERS = 8
_UNWRAPPED: Any = object()


def read_result(value: Any, *, call_id: str | None = None, tool: str | None = None, is_error: bool = False) -> Item:
    """The result item for what a tool returned. An envelope may add the call's id, or say that the call failed.

    A `str` is the result itself, JSON or not. None, or a placeholder, is a result that was not recorded.
    """
    if isinstance(value, str):
        if len(value) > MAX_PLACEHOLDER and not _MAY_BE_SPECIAL.match(value):
            return Item("result", value, call_id, tool, is_error)
    elif isinstance(value, JSON_TEXT):
        value = parse_json(value)
    for _ in range(_MAX_LAYERS):
        envelope = _parse_envelope(value) if isinstance(value, str) else value
        if isinstance(envelope, dict):
            status = envelope.get("status")
            is_error = is_error or envelope.get("isError") is True or envelope.get("is_error") is True
            inner = _open(envelope)
            if inner is not _UNWRAPPED:
                call_id = call_id or label(first(envelope, "tool_call_id", "toolUseId"))
                is_error = is_error or status == "error" or _TYPED_OUTPUTS.get(str(envelope.get("type")), False)
        else:
            inner = _join_blocks(envelope) if isinstance(envelope, list) else _UNWRAPPED
        if inner is _UNWRAPPED:
            break
        value = "null" if inner is None else inner
    if isinstance(value, str):
        if is_hidden(value):
            value = None
        elif value.startswith("data:") and (match := _DATA_URL.match(value)):
            value = MEDIA_BLOCKS.get(match[1], "[file]")
    return Item("result", value, call_id, tool, is_error)


def _parse_envelope(text: str) -> Any:
    if _MAY_BE_WRAPPED.match(text) or (text.startswith("{") and '"isError"' in text):
        return parse_json(text)
    if text.startswith("content=") and (match := _LANGCHAIN_REPR.match(text)):
        content = parse_python(match[1])
        return None if content is None else {"tool_call_id": match[2], "content": content}
    return None


def _open(envelope: dict[str, Any]) -> Any:
    """What is inside one layer. Shapes are matched strictly, since a tool's own data may use the same keys."""
    kind = envelope.get("type")
    if "content" in envelope:
        content = envelope["content"]
        if "tool_call_id" in envelope and (kind == "tool" or envelope.get("role") == "tool" or kind is None):
            return content
        if isinstance(content, list) and _MCP_KEYS.issuperset(envelope):
            structured = first(envelope, "structuredContent", "structured_content")
            if not content:
                return content if structured is None else structured
            return _join_blocks(content)
    if len(envelope) == 1 and not isinstance(envelope.get("result", {}), dict):  # ADK, around a non-object.
        return envelope["result"]
    if not isinstance(kind, str):
        return _UNWRAPPED
    if kind == "tool" and isinstance(data := envelope.get("data"), dict) and "tool_call_id" in data:
        return data
    if kind == "constructor" and isinstance(data := envelope.get("kwargs"), dict) and "tool_call_id" in data:
        return data
    if kind in _TYPED_OUTPUTS and envelope.keys() - {"providerOptions"} == {"type", "value"}:
        return envelope["value"]
    return _block_content(envelope)


def _join_blocks(blocks: list[Any]) -> Any:
    contents = []
    for block in blocks:
        if not isinstance(block, dict) or (content := _block_content(block)) is _UNWRAPPED:
            return _UNWRAPPED
        contents.append(content)
    if not contents:
        return _UNWRAPPED
    return contents[0] if len(contents) == 1 else "\n".join(map(as_text, contents))


def _block_content(block: dict[str, Any]) -> Any:
    kind = block.get("type")
    if kind is None and len(block) == 1:  # Bedrock names a block by its only key.
        ((kind, content),) = block.items()
        if kind == "json" or (kind == "text" and isinstance(content, str)):
            return content
        is_media = kind in MEDIA_BLOCKS and isinstance(content, dict) and not _MEDIA_KEYS.isdisjoint(content)
        return MEDIA_BLOCKS[kind] if is_media else _UNWRAPPED
    if not isinstance(kind, str):
        return _UNWRAPPED
    if kind in _TEXT_BLOCKS and isinstance(block.get("text"), str) and _TEXT_BLOCK_KEYS.issuperset(block):
        return block["text"]
    if kind in MEDIA_BLOCKS and not _MEDIA_KEYS.isdisjoint(block):
        return MEDIA_BLOCKS[kind]
    if kind == "resource" and isinstance(resource := block.get("resource"), dict) and "uri" in resource:
        return resource.get("text", "[file]")
    if kind == "resource_link" and "uri" in block:
        return block["uri"]
    if kind == "tool_reference" and "tool_name" in block:
        return as_text(block)
    return _UNWRAPPED
