"""LangSmith's OpenTelemetry export. A run's inputs and outputs are whole objects, whatever its kind."""

from typing import Any

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, offer_exchange, read_bodies
from toolsift_ingest.read.messages.values import first, mapping
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

_KINDS: dict[str, Kind] = {"llm": "request", "tool": "call"}


def _kind_of(span: Span) -> Kind | None:
    return _KINDS.get(str(span.attributes["langsmith.span.kind"]).lower(), "context")


def _read_call(span: Span, call: Call) -> None:
    attributes = span.attributes
    arguments = first(attributes, "gen_ai.prompt", "langfuse.observation.input")
    result = first(attributes, "gen_ai.completion", "langfuse.observation.output")
    name = first(attributes, "gen_ai.tool.name", "langsmith.trace.name") or span.name
    call.offer(name, result=_inside(result, "output"))
    call.offer_bound_arguments(_inside(arguments, "input"))


def _inside(value: Any, key: str) -> Any:
    """LangSmith wraps what is not an object of named values."""
    wrapper = mapping(value)
    return wrapper[key] if wrapper.keys() == {key} else value


def _read_request(span: Span, seen: Observation) -> None:
    get = span.attributes.get
    offer_exchange(seen, read_bodies(get("gen_ai.prompt"), get("gen_ai.completion"), seen))


DIALECT = Dialect("langsmith", frozenset({"langsmith.span.kind"}), _kind_of, _read_call, _read_request)
