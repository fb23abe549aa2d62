"""Bedrock AgentCore's content records. Its collector moves messages out of spans and into the runtime's log group."""

from typing import Any

from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import parse_json, read_messages, read_result
from toolsift_ingest.read.messages.parts import holds_parts
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.spans import SPAN_DIGITS, TRACE_DIGITS, read_id
from toolsift_ingest.records import Item, Seen
from toolsift_ingest.times import parse_time


class AgentCoreContent(Reader):
    """A record does not say what kind of span it is from, so it only fills the gaps of those that are loaded."""

    name = "AgentCore content"

    def recognises(self, document: Document) -> bool:
        body = document.get("body")
        if not isinstance(body, dict) or not document.keys() >= {"traceId", "spanId"}:
            return False
        return bool(body) and all(key in ("input", "output") and "messages" in body[key] for key in body)

    def read(self, document: Document) -> Records:
        body = document["body"]
        messages = [message for key in ("input", "output") for message in mapping(body.get(key)).get("messages") or ()]
        trace_id, span_id = read_id(document["traceId"], TRACE_DIGITS), read_id(document["spanId"], SPAN_DIGITS)
        yield Seen(
            "turn",
            "strands",
            f"agentcore {trace_id} {span_id}",
            trace_id,
            span_id,
            started_ns=parse_time(first(document, "timeUnixNano", "observedTimeUnixNano")),
            conversation_id=label(mapping(document.get("attributes")).get("session.id")),
            history=[item for message in messages for item in _read_message(message)],
        )


def _read_message(message: Document) -> list[Item]:
    fields = message.get("content")
    if not isinstance(fields, dict):
        return read_messages(message)
    content: Any = first(fields, "content", "message")
    if call_id := label(fields.get("id")):  # Of a tool's span: its input, which the model's output has too, or result.
        return [read_result(content, call_id=call_id)] if "message" in fields else []
    role = "user" if message.get("role") == "tool" else message.get("role")
    return read_messages({"role": role, "content": parse_json(content) if holds_parts(content) else content})
