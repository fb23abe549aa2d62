"""MLflow Tracing. Every value is JSON, strings included."""

import re

from toolsift_ingest.read.dialects.calls import Call, unquote
from toolsift_ingest.read.dialects.dialect import (
    Dialect,
    Kind,
    history_in,
    offer_exchange,
    offer_menu,
    offer_usage,
    read_bodies,
    text_of,
)
from toolsift_ingest.read.dialects.labels import read_metadata
from toolsift_ingest.read.messages import read_exchange, read_usage
from toolsift_ingest.read.messages.values import mapping
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

_KINDS: dict[str | None, Kind] = {"TOOL": "call", "CHAT_MODEL": "request", "LLM": "request"}
_NUMBERED = re.compile(r"(.+)_\d+")  # Older versions number the spans of a trace that share a name.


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
    arguments, result = unquote(get("mlflow.spanInputs")), get("mlflow.spanOutputs")
    name = span.name
    if "." in name and "tool_name" in (asked := mapping(mapping(arguments).get("call"))):
        # Pydantic AI's span is named for the method that dispatches every tool.
        name, call_id, arguments = asked["tool_name"], asked.get("tool_call_id"), asked.get("args")
    elif (match := _NUMBERED.fullmatch(name)) and match[1] in (
        text_of(get("mlflow.spanFunctionName")),
        mapping(result).get("name"),
    ):
        name = match[1]
    call.offer(name, call_id, result=result)
    call.offer_bound_arguments(arguments)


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
