"""OpenTelemetry's GenAI convention, with the older spellings that libraries still emit."""

from typing import Any

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import (
    Dialect,
    Kind,
    growing_history_in,
    history_in,
    offer_ending,
    offer_menu,
    offer_usage,
    output_in,
    text_of,
)
from toolsift_ingest.read.dialects.message_events import read_message_events
from toolsift_ingest.read.messages import read_arguments
from toolsift_ingest.read.messages.usage import at_tier, read_usage_attributes
from toolsift_ingest.read.messages.values import as_text, first, label, parse_json
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Item, Observation

DETAILS_EVENT = "gen_ai.client.inference.operation.details"
# Span events whose attributes are read as the span's own.
_CONTENT_EVENTS = frozenset({DETAILS_EVENT, "gen_ai.content.prompt", "gen_ai.content.completion"})

OPERATIONS: dict[str, Kind] = {
    "execute_tool": "call",
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "request"),
    **dict.fromkeys(("call_llm", "completion", "acompletion", "responses"), "request"),
    **dict.fromkeys(("chat.completions", "chat.streaming_completions", "text.completions"), "request"),
    **dict.fromkeys(("invoke_agent", "create_agent", "invoke_workflow", "agent_step"), "context"),
    **dict.fromkeys(("embeddings", "embedding", "retrieval", "rerank"), "context"),
}

_USAGE = "gen_ai.usage."
_TIER_KEYS = tuple(
    f"{vendor}.{side}.service_tier"
    for side in ("response", "request")
    for vendor in ("openai", "gen_ai.openai", "gen_ai")
)
_TIER_KEY_SET = frozenset(_TIER_KEYS)


def _kind_of(span: Span) -> Kind | None:
    operation = span.attributes.get("gen_ai.operation.name")
    return OPERATIONS.get(operation) if isinstance(operation, str) else None


def guess_kind(span: Span) -> Kind:
    """For a span that names no known operation: an older library's, or one that the attribute limit has stripped."""
    attributes = span.attributes
    if "gen_ai.operation.name" in attributes:
        is_answered = "gen_ai.response.id" in attributes and any(key.startswith(_USAGE) for key in attributes)
        return "request" if is_answered else "context"
    if "gen_ai.tool.name" in attributes and "gen_ai.request.model" not in attributes:
        return "call"
    operation, _, model = span.name.partition(" ")  # As the convention names a span.
    if OPERATIONS.get(operation) == "request" and model == attributes.get("gen_ai.request.model"):
        return "request"
    has_model = first(attributes, "gen_ai.request.model", "gen_ai.response.model") is not None
    # An embedding has no output tokens, and an agent's span is named for the agent.
    evidence = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gen_ai.output.messages")
    is_agent = "gen_ai.agent.name" in attributes and str(attributes["gen_ai.agent.name"]) in span.name
    return "request" if has_model and first(attributes, *evidence) and not is_agent else "context"


def with_content_events(span: Span) -> dict[str, Any]:
    attributes = span.attributes
    for event in span.events:
        if event.name in _CONTENT_EVENTS:
            attributes = event.attributes | attributes
    return attributes


def _read_labels(span: Span, seen: Observation) -> None:
    if seen.kind == "context":
        offer_menu(seen, span.attributes.get("gen_ai.tool.definitions"))


def _read_call(span: Span, call: Call) -> None:
    get = span.attributes.get
    name = get("gen_ai.tool.name")
    if name is None and span.name.startswith("execute_tool "):
        name = span.name.removeprefix("execute_tool ")
    call.offer(name, get("gen_ai.tool.call.id"), get("gen_ai.tool.call.arguments"), get("gen_ai.tool.call.result"))
    if call.arguments is None and call.result is None:  # Sentry's and OpenLIT's spellings.
        call.offer(arguments=get("gen_ai.tool.input"), result=get("gen_ai.tool.output"))


def _read_request(span: Span, seen: Observation) -> None:
    attributes = with_content_events(span) if span.events else span.attributes
    get = attributes.get
    seen.model = text_of(get("gen_ai.response.model")) or seen.model or text_of(get("gen_ai.request.model"))
    seen.provider = seen.provider or text_of(get("gen_ai.provider.name") or get("gen_ai.system"))
    seen.response_id = text_of(get("gen_ai.response.id")) or seen.response_id
    if previous := get("gen_ai.request.previous_response.id") or get("gen_ai.request.previous_response_id"):
        seen.previous_response_id = text_of(previous)

    total = get("llm.usage.total_tokens")  # Traceloop's key.
    offer_usage(seen, read_usage_attributes(attributes | {f"{_USAGE}total": total} if total else attributes, _USAGE))
    if not _TIER_KEY_SET.isdisjoint(attributes):
        seen.usage = at_tier(seen.usage, first(attributes, *_TIER_KEYS))
    offer_menu(seen, get("gen_ai.tool.definitions") or get("gen_ai.request.available_tools"))

    if not seen.history:
        history = growing_history_in(get("gen_ai.input.messages") or get("gen_ai.prompt"), seen)
        if history and "gen_ai.system_instructions" in attributes and history[0].kind != "system":
            history = history_in(get("gen_ai.system_instructions"), seen, "system") + history
        seen.history = history
    if not seen.items:
        seen.items = output_in(get("gen_ai.output.messages") or get("gen_ai.completion"), seen)
    if span.events:
        read_message_events(span.events, seen)
    if "gen_ai.tool.name" in attributes and not any(item.kind == "call" for item in seen.items):
        seen.items = [*seen.items, *_joined_calls(attributes)]
    if not seen.items or seen.items[-1].kind != "call":
        offer_ending(seen, get("gen_ai.response.finish_reasons") or get("gen_ai.response.finish_reason"))


def _joined_calls(attributes: dict[str, Any]) -> list[Item]:
    """OpenLIT lists a response's calls on the model's span, with commas between their names, ids and arguments."""
    names, ids = (str(attributes.get(f"gen_ai.tool.{key}") or "").split(",") for key in ("name", "call.id"))
    joined = first(attributes, "gen_ai.tool.call.arguments", "gen_ai.tool.args")
    arguments = parse_json(f"[{as_text(joined)}]", [joined])
    # It leaves out an empty value, and then none can be placed.
    all_ids: list[Any] = ids if len(ids) == len(names) else [None] * len(names)
    arguments = arguments if len(arguments) == len(names) else [None] * len(names)
    return [
        Item("call", read_arguments(given), label(call_id and call_id.strip()), name.strip())
        for name, call_id, given in zip(names, all_ids, arguments, strict=True)
        if label(name.strip())
    ]


DIALECT = Dialect(
    "genai",
    frozenset(
        {"gen_ai.operation.name", "gen_ai.system", "gen_ai.provider.name", "gen_ai.tool.name"}
        | {"gen_ai.request.model", "gen_ai.response.model", "gen_ai.tool.definitions"}
        | {"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"}
    ),
    _kind_of,
    _read_call,
    _read_request,
    _read_labels,
)
