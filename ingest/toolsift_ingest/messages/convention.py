"""A short way through the GenAI convention's own messages, which make up most of a large trace.

It takes only text, calls and results, and gives what the general reader would give for them in a third of the time.
"""

from typing import Any

import msgspec
from msgspec import Struct

from toolsift_ingest.containers.limits import MAX_DEPTH
from toolsift_ingest.messages.parts import read_arguments
from toolsift_ingest.messages.results import read_result
from toolsift_ingest.messages.values import UNDECODABLE, is_hidden, label
from toolsift_ingest.records import Item, ItemKind


class _Part(Struct, tag_field="type", forbid_unknown_fields=True, gc=False):
    pass


class _Text(_Part, tag="text"):
    content: str


class _Call(_Part, tag="tool_call"):
    name: str
    id: str | None = None
    arguments: Any = None


class _Result(_Part, tag="tool_call_response"):
    id: str | None = None
    name: str | None = None
    response: Any = None
    result: Any = None  # Pydantic AI's name for it.


class _Message(Struct, forbid_unknown_fields=True, gc=False):
    role: str
    parts: list[_Text | _Call | _Result]
    name: str | None = None
    finish_reason: str | None = None


_decode = msgspec.json.Decoder(_Message).decode
_SPEAKERS: dict[str, ItemKind] = {"system": "system", "user": "user", "assistant": "assistant"}


def read_conventional(text: bytes) -> list[Item] | None:
    """None for any message that needs the general reader."""
    try:
        message = _decode(text)
    except UNDECODABLE:
        return None
    kind = _SPEAKERS.get(message.role)
    items: list[Item] = []
    for part in message.parts:
        if isinstance(part, _Result):
            value = part.result if part.response is None else part.response
            if value is None or (type(value) is not str and _may_be_too_deep(text)):
                return None
            items.append(read_result(value, call_id=label(part.id), tool=label(part.name)))
        elif isinstance(part, _Call):
            if (tool := label(part.name)) is None or _may_be_too_deep(text):
                return None
            arguments = part.arguments if type(part.arguments) is dict else read_arguments(part.arguments)
            items.append(Item("call", arguments, label(part.id), tool))
        elif kind and not items and part.content and not is_hidden(part.content):
            items.append(Item(kind, part.content))
        else:
            return None
    return items if items and (kind or message.role == "tool") else None


def _may_be_too_deep(text: bytes) -> bool:
    return len(text) > 2 * MAX_DEPTH and text.count(b"{") + text.count(b"[") > MAX_DEPTH
