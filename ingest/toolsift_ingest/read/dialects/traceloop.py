"""Traceloop's OpenLLMetry: its decorators, and the flattened messages that it wrote before the GenAI convention."""

from typing import Any

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, offer_ending, offer_menu, text_of
from toolsift_ingest.read.dialects.flattened import (
    Entries,
    gather_lists,
    in_order,
    note_length_limit,
    read_flat_messages,
)
from toolsift_ingest.read.dialects.limits import may_have_dropped_attributes
from toolsift_ingest.read.messages.parts import holds_parts
from toolsift_ingest.read.messages.values import first, mapping, parse_json
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

_SPAN_KINDS: dict[str, Kind] = {"tool": "call", "workflow": "context", "task": "context", "agent": "context"}
_REQUEST_TYPES: dict[str, Kind] = {
    **dict.fromkeys(("chat", "completion", "acompletion"), "request"),
    **dict.fromkeys(("embedding", "aembedding", "rerank"), "context"),
}
# The attribute limit drops the oldest attributes, so a long request is known only by those written last.
_COMPLETION_KEYS = frozenset(f"gen_ai.completion.0.{key}" for key in ("role", "content", "finish_reason"))
_FLATTENED_KEYS = _COMPLETION_KEYS | {
    "llm.request.type",
    "gen_ai.prompt.0.role",
    "gen_ai.prompt.0.content",
    "gen_ai.completion.0.tool_calls.0.name",
    "llm.request.functions.0.name",
}


def _kind_of(span: Span) -> Kind | None:
    get = span.attributes.get
    if get("gen_ai.operation.name") == "chat":
        return "request"
    kind = _SPAN_KINDS.get(str(get("traceloop.span.kind"))) or _REQUEST_TYPES.get(str(get("llm.request.type")))
    if kind is None and "gen_ai.operation.name" not in span.attributes:
        return None if _COMPLETION_KEYS.isdisjoint(span.attributes) else "request"
    return kind


def _read_labels(span: Span, seen: Observation) -> None:
    if seen.agent is None and span.attributes.get("traceloop.span.kind") == "agent":
        seen.agent = text_of(span.attributes.get("traceloop.entity.name"))


def _read_call(span: Span, call: Call) -> None:
    get = span.attributes.get
    name = get("gen_ai.tool.name") or get("traceloop.entity.name")
    if name is None and span.name.endswith(".tool"):
        name = span.name.removesuffix(".tool")
    call_id = get("gen_ai.tool.call.id") or get("traceloop.association.properties.lc_tool_call_id")
    arguments, result = get("traceloop.entity.input"), get("traceloop.entity.output")
    envelope = mapping(arguments)
    if "input_str" in envelope:  # LangChain's callback arguments, which differ on every call.
        arguments = first(envelope, "inputs", "input_str")
        call_id = call_id or mapping(envelope.get("kwargs")).get("tool_call_id")
        output = mapping(result)
        if "output" in output:
            result = "null" if output["output"] is None else output["output"]
    elif envelope.keys() == {"tool_name", "arguments"} and envelope["tool_name"] == name:  # Its MCP instrumentor's.
        arguments = envelope["arguments"]
    call.offer(name, call_id, result=result)
    call.offer_bound_arguments(arguments)


def _read_request(span: Span, seen: Observation) -> None:
    if _FLATTENED_KEYS.isdisjoint(span.attributes):
        return
    lists, limit = gather_lists(span.attributes), note_length_limit(span, seen)
    prompts = lists["gen_ai.prompt"]
    if may_have_dropped_attributes(span) and prompts and "role" not in prompts[min(prompts)]:
        del prompts[min(prompts)]  # Half of this message was dropped.
    seen.history = seen.history or read_flat_messages(prompts, _rebuild_message, "user", limit)
    seen.items = seen.items or read_flat_messages(lists["gen_ai.completion"], _rebuild_message, "assistant", limit)
    offer_ending(seen, first(span.attributes, "gen_ai.completion.0.finish_reason", "llm.response.finish_reason"))
    if functions := lists["llm.request.functions"]:
        offer_menu(seen, in_order(functions) + ([None] if _may_have_lost_tools(span, functions) else []))


def _may_have_lost_tools(span: Span, functions: Entries) -> bool:
    """Python's SDK drops the oldest attributes and JavaScript's the newest."""
    is_last = next(reversed(span.attributes)).startswith("llm.request.functions.")
    return min(functions) > 0 or (may_have_dropped_attributes(span) and is_last)


def _rebuild_message(fields: dict[str, Any]) -> dict[str, Any]:
    content = fields.get("content")
    if fields.get("role") != "tool":
        content = parse_json(content) if holds_parts(content) else None if content in ('""', "null") else content
    calls = [
        {
            "id": call.get("id"),
            "name": first(call, "name", "function.name"),
            "arguments": first(call, "arguments", "function.arguments"),
        }
        for call in in_order(gather_lists(fields)["tool_calls"])
    ]
    if "function_call.name" in fields:
        calls.append(
            {"id": None, "name": fields["function_call.name"], "arguments": fields.get("function_call.arguments")}
        )
    return {
        "role": fields.get("role"),
        "content": content,
        "tool_call_id": fields.get("tool_call_id"),
        "tool_calls": calls,
    }


DIALECT = Dialect(
    "traceloop",
    _FLATTENED_KEYS
    | {"traceloop.span.kind", "traceloop.workflow.name"}
    | {f"traceloop.association.properties.{name}" for name in ("session_id", "thread_id")},
    _kind_of,
    _read_call,
    _read_request,
    _read_labels,
)
