"""MLflow Tracing. Every value is JSON, strings included."""

from toolsift_ingest.dialects.calls import Call, unquote
from toolsift_ingest.dialects.dialect import (
    Dialect,
    Kind,
    history_in,
    offer_exchange,
    offer_menu,
    offer_usage,
    read_bodies,
    text_of,
)
from toolsift_ingest.dialects.labels import read_metadata
from toolsift_ingest.messages import read_exchange, read_usage
from toolsift_ingest.messages.values import mapping
from toolsift_ingest.records import Observation
from toolsift_ingest.spans import Span

_KINDS: dict[str | None, Kind] = {"TOOL": "call", "CHAT_MODEL": "request", "LLM": "request"}


def _span_type(span: Span) -> str | None:
    return text_of(span.attributes["mlflow.spanType"])


def _kind_of(span: Span) -> Kind | None:
    return _KINDS.get(_span_type(span), "context")


def _read_labels(span: Span, seen: Observation) -> None:
    read_metadata(span.attributes.get("metadata"), seen)
    if seen.agent is None and _span_type(span) == "AGENT":
        seen.agent = span.name or None


def _read_call(span: Span, call: Call) -> None:
    get = span.attributes.get
    call_id = text_of(get("tool_call_id")) or mapping(get("metadata")).get("lc_tool_call_id")
    call.offer(span.name, call_id, result=get("mlflow.spanOutputs"))
    call.offer_bound_arguments(unquote(get("mlflow.spanInputs")))


def _read_request(span: Span, seen: Observation) -> None:
    get = span.attributes.get
    # The provider's own usage comes first: MLflow's copy has Anthropic's keys, and may or may not have its meaning.
    exchange = read_bodies(get("mlflow.spanInputs"), get("mlflow.spanOutputs"), seen)
    offer_usage(seen, read_usage(get("mlflow.chat.tokenUsage")))
    seen.model = seen.model or text_of(get("mlflow.llm.model"))
    seen.provider = seen.provider or text_of(get("mlflow.llm.provider"))
    if exchange.menu is None or not exchange.menu.definitions:
        settings = read_exchange(get("invocation_params"))
        seen.model = seen.model or settings.model
        offer_menu(seen, settings.menu or get("mlflow.chat.tools"))
    offer_exchange(seen, exchange)
    if not seen.history and not seen.items:
        seen.history = history_in(get("mlflow.chat.messages"), seen)  # MLflow 2: the input and the output together.


DIALECT = Dialect("mlflow", frozenset({"mlflow.spanType"}), _kind_of, _read_call, _read_request, _read_labels)
