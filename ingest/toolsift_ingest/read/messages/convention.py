"""A short way through the GenAI convention's own messages, which make up most of a large trace.

It takes only text, calls and results, and gives what the general reader would give for them in a third of the time.
"""

from typing import Any

import msgspec
from msgspec import Struct

from toolsift_ingest.read.containers.limits import MAX_DEPTH
from toolsift_ingest.read.messages.parts import read_arguments
from toolsift_ingest.read.messages.results import read_result
from toolsift_ingest.read.messages.values import UNDECODABLE, is_hidden, label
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


_decode = msgspec.json.Decoder(list[_Message]).decode
_SPEAKERS: dict[str, ItemKind] = {"system": "system", "user": "user", "assistant": "assistant"}


def read_conventional(text: str | bytes) -> list[Item] | None:
    """The items of a list of messages. None if any of them needs the general reader."""
    try:
        messages = _decode(text)
    except UNDECODABLE:
        return None
    is_deep = len(text) > 2 * MAX_DEPTH and _count_openings(text) > MAX_DEPTH
    items: list[Item] = []
    for message in messages:
        kind, start = _SPEAKERS.get(message.role), len(items)
        for part in message.parts:
            if type(part) is _Result:
                value = part.result if part.response is None else part.response
                if value is None or (type(value) is not str and is_deep):
                    return None
                items.append(read_result(value, call_id=label(part.id), tool=label(part.name)))
            elif type(part) is _Call:
                if (tool := label(part.name)) is None or is_deep:
                    return None
                arguments = part.arguments if type(part.arguments) is dict else read_arguments(part.arguments)
                items.append(Item("call", arguments, label(part.id), tool))
            elif type(part) is _Text and kind and len(items) == start and part.content and not is_hidden(part.content):
                items.append(Item(kind, part.content))
            else:
                return None
        if len(items) == start or not (kind or message.role == "tool"):
            return None
    return items


def _count_openings(text: str | bytes) -> int:
    return text.count("{") + text.count("[") if isinstance(text, str) else text.count(b"{") + text.count(b"[")
