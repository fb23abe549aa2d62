"""What Pydantic AI adds to the GenAI convention, and its earlier data formats."""

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, offer_menu
from toolsift_ingest.read.dialects.message_events import read_message_events
from toolsift_ingest.read.messages.values import is_cut, mapping, parse_json
from toolsift_ingest.read.spans import Event, Span
from toolsift_ingest.records import Observation

_PARAMETERS = "model_request_parameters"
_RUN_KEYS = frozenset({"pydantic_ai.all_messages", "all_messages_events", "final_result"})


def _kind_of(span: Span) -> Kind | None:
    return None if _RUN_KEYS.isdisjoint(span.attributes) else "context"


def _read_call(span: Span, call: Call) -> None:
    call.offer(arguments=span.attributes.get("tool_arguments"), result=span.attributes.get("tool_response"))


def _read_request(span: Span, seen: Observation) -> None:
    attributes = span.attributes
    if "gen_ai.tool.definitions" not in attributes and (parameters := mapping(attributes.get(_PARAMETERS))):
        offer_menu(seen, [parameters.get(key) or [] for key in ("function_tools", "output_tools")])
    if "events" in attributes:  # Format 1 keeps the per-message events in one attribute.
        events = parse_json(attributes["events"])
        if isinstance(events, list):
            read_message_events((Event(str(body.get("event.name")), body) for body in map(mapping, events)), seen)
        seen.has_cut_values |= events is None and is_cut(attributes["events"])


DIALECT = Dialect(
    "pydantic_ai",
    frozenset({_PARAMETERS, "gen_ai.agent.call.id", "tool_arguments", "tool_response"})
    | {"pydantic_ai.all_messages", "all_messages_events"},
    _kind_of,
    _read_call,
    _read_request,
)
