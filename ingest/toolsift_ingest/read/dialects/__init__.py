"""Turns a span into an observation. A new dialect is a module with a `DIALECT`, and a line here."""

from functools import lru_cache
from typing import Any, NamedTuple

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.dialects import (
    adk,
    ai_sdk,
    any_agent,
    genai,
    langfuse,
    langsmith,
    mcp,
    mlflow,
    openinference,
    pydantic_ai,
    strands,
    traceloop,
)
from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, text_of
from toolsift_ingest.read.dialects.evaluations import EVALUATION_NAME, read_evaluations
from toolsift_ingest.read.dialects.labels import LABEL_KEYS, name_provider
from toolsift_ingest.read.dialects.sampling import SAMPLING_KEYS, is_sampled
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation, Seen

# One span can carry several. Each fills in what those before it left open, so a library that bends the GenAI
# convention comes before it, and a platform that wraps other libraries' spans comes after.
DIALECTS = (
    adk.DIALECT,
    traceloop.DIALECT,
    strands.DIALECT,
    mcp.DIALECT,
    ai_sdk.DIALECT,
    pydantic_ai.DIALECT,
    any_agent.DIALECT,
    langsmith.DIALECT,
    openinference.DIALECT,
    genai.DIALECT,
    mlflow.DIALECT,
    langfuse.DIALECT,
)
# Libraries that follow the convention so closely that only their scope names them. Each has its own content switch.
_GENAI_LIBRARIES = {"gen_ai": "ai_sdk", "ai": "ai_sdk", "pydantic-ai": "pydantic_ai", "gcp.vertex.agent": "adk"}

_TELLING_KEYS = SAMPLING_KEYS.union(*(dialect.markers for dialect in DIALECTS), *LABEL_KEYS.values())


class _Plan(NamedTuple):
    dialects: tuple[Dialect, ...]
    labels: tuple[tuple[str, str], ...]  # A field and a key that holds it, the surest key last.
    has_sampling_keys: bool


@lru_cache(maxsize=1024)
def _plan(keys: frozenset[str]) -> _Plan:
    """Spans come in few layouts, so what to read is worked out once for each."""
    return _Plan(
        tuple(dialect for dialect in DIALECTS if not dialect.markers.isdisjoint(keys)),
        tuple((field, key) for field, known in LABEL_KEYS.items() for key in reversed(known) if key in keys),
        not keys.isdisjoint(SAMPLING_KEYS),
    )


def observe(span: Span) -> Observation:
    """What a span saw. One that is neither a request nor a call is context for the spans below it."""
    if span.trace_id is None or span.span_id is None:
        raise BadRecord("a span has no trace id or no span id")
    return observe_as(span, None)


def observe_as(span: Span, likely: Kind | None) -> Observation:
    """`likely` is the span's kind where no attribute says otherwise."""
    attributes: dict[str, Any] = span.attributes
    dialects, labels, has_sampling_keys = _plan(_TELLING_KEYS.intersection(attributes))
    for dialect in dialects:
        if kind := dialect.kind_of(span):
            break
    else:
        kind = likely or (genai.guess_kind(span) if dialects else "context")
    resource = span.resource
    source = dialects[0].name if dialects else "otel"
    if source == "genai" and resource.library:
        source = _GENAI_LIBRARIES.get(resource.library, source)
    seen: Observation = Seen(
        kind,
        source,
        None,
        span.trace_id,
        span.span_id,
        span.parent_id,
        span.started_ns,
        span.ended_ns,
        service=resource.service,
        environment=resource.environment,
        service_version=resource.service_version,
        dropped_attributes=span.dropped_attributes,
    )
    if span.trace_state or has_sampling_keys:
        seen.is_sampled = is_sampled(span)
    for field, key in labels:
        if value := text_of(attributes[key]):
            setattr(seen, field, value)
    for dialect in dialects:
        if dialect.read_labels:
            dialect.read_labels(span, seen)
    if span.parent_id is None and seen.conversation_id is None:
        seen.conversation_id = resource.conversation_id
    if span.events or EVALUATION_NAME in attributes:
        seen.steps = read_evaluations(span, source, seen.conversation_id)

    if kind == "call":
        call = Call(span)
        for dialect in dialects:
            dialect.read_call(span, call)
        call.write_to(seen)
    elif kind == "request":
        for dialect in dialects:
            if dialect.read_request:
                dialect.read_request(span, seen)
        seen.provider = seen.provider and name_provider(seen.provider, source)
        if seen.ends_in_call is False and not seen.items and "gemini" in (seen.model or ""):
            seen.ends_in_call = None  # Its reason is `stop` after a call too.
        if seen.model == "unknown":  # Traceloop's word for none.
            seen.model = None
        if span.is_error and seen.usage is None and not seen.items:
            seen.kind, seen.menu = "turn", None  # Refused, so not billed. Its history may still hold a result.
    return seen
