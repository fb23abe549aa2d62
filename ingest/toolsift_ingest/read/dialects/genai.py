"""OpenTelemetry's GenAI convention, with the older spellings that libraries still emit."""

from functools import lru_cache
from typing import Any

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import (
    Dialect,
    Kind,
    growing_history_in,
    history_in,
    offer_menu,
    offer_usage,
    output_in,
    text_of,
)
from toolsift_ingest.read.dialects.message_events import read_message_events
from toolsift_ingest.read.messages.usage import read_count, settle_usage
from toolsift_ingest.read.messages.values import first
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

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

# Each count's keys after `gen_ai.usage.`, the surest first.
_COUNTS = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "total": ("total_tokens",),
    "reasoning": ("reasoning.output_tokens", "reasoning_tokens"),
    "cache_read": (
        "cache_read.input_tokens",
        "cache_read_input_tokens",
        "input_tokens.cached",
        "cached_input_tokens",
        "cached_tokens",
        "details.cache_read_tokens",
        "details.cache_read_input_tokens",
        "details.cached_tokens",
    ),
    "cache_write": (
        "cache_write.input_tokens",
        "cache_creation.input_tokens",
        "cache_write_input_tokens",
        "cache_creation_input_tokens",
        "input_tokens.cache_write",
        "details.cache_write_tokens",
        "details.cache_creation_input_tokens",
    ),
}
_COUNT_OF = {f"gen_ai.usage.{key}": count for count, keys in _COUNTS.items() for key in keys}
_COUNT_OF["llm.usage.total_tokens"] = "total"
_COUNT_KEYS = frozenset(_COUNT_OF)


@lru_cache(maxsize=256)
def _count_keys(present: frozenset[str]) -> tuple[tuple[str, str], ...]:
    """Each count with the surest of its keys that are present."""
    return tuple({count: key for key, count in reversed(_COUNT_OF.items()) if key in present}.items())


def _kind_of(span: Span) -> Kind | None:
    operation = span.attributes.get("gen_ai.operation.name")
    return OPERATIONS.get(operation) if isinstance(operation, str) else None


def guess_kind(span: Span) -> Kind:
    """For a span that names no known operation: an older library's, or one that the attribute limit has stripped."""
    attributes = span.attributes
    if "gen_ai.operation.name" in attributes:
        is_answered = "gen_ai.response.id" in attributes and not _COUNT_KEYS.isdisjoint(attributes)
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

    if keys := _count_keys(_COUNT_KEYS.intersection(attributes)):
        counts: dict[str, Any] = {count: read_count(attributes[key]) for count, key in keys}
        offer_usage(seen, settle_usage(**counts))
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
