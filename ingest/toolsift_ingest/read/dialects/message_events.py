"""The GenAI convention's earlier form: one event for each message, on the span or in the logs."""

from collections.abc import Iterable
from typing import Any

from toolsift_ingest.read.dialects.dialect import as_json, history_in, offer_ending, output_in
from toolsift_ingest.read.messages import read_messages
from toolsift_ingest.read.messages.parts import holds_parts
from toolsift_ingest.read.messages.values import is_cut, mapping
from toolsift_ingest.read.spans import Event
from toolsift_ingest.records import Item, Observation

CHOICE_EVENT = "gen_ai.choice"
EVENT_ROLES = {
    "gen_ai.system.message": "system",
    "gen_ai.developer.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
    CHOICE_EVENT: "assistant",
}


def read_message_events(events: Iterable[Event], seen: Observation) -> None:
    history: list[Item] = []
    output: list[Item] = []
    for event in events:
        if event.name in EVENT_ROLES:
            body = mapping(event.attributes.get("gen_ai.event.content")) or event.attributes  # Azure's wrapper.
            (output if event.name == CHOICE_EVENT else history).extend(read_message_event(event.name, body, seen))
    seen.history = seen.history or history
    seen.items = seen.items or output


def read_message_event(name: str, body: dict[str, Any], seen: Observation) -> list[Item]:
    role = EVENT_ROLES[name]
    if name == CHOICE_EVENT:
        if body.get("index") not in (None, 0, "0"):
            return []  # An agent goes on with one of the alternatives.
        offer_ending(seen, body.get("finish_reason"))
        message = body.get("message", body)
        if isinstance(message, str) and (message.startswith('{"') or holds_parts(message)):
            return output_in(message, seen)
        # Traceloop puts the calls beside the message.
        body = body | message if isinstance(message, dict) else {"content": message}
    content = body.get("content")
    if "id" not in body and holds_parts(content):  # Strands, with Bedrock's blocks.
        return history_in(content, seen, "user" if role == "tool" else role)
    if is_cut(body.get("tool_calls")):
        seen.has_cut_values = True
    fields = {key: body[key] for key in ("content", "tool_calls", "id", "tool_call_id", "name") if key in body}
    return read_messages(as_json([fields | {"role": role}]))
