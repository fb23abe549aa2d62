"""Google's Agent Development Kit."""

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, offer_exchange, read_bodies
from toolsift_ingest.read.messages.values import mapping
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

_REQUEST = "gcp.vertex.agent.llm_request"
_RESPONSE = "gcp.vertex.agent.llm_response"
_ARGUMENTS = "gcp.vertex.agent.tool_call_args"
_RESULT = "gcp.vertex.agent.tool_response"
_PHANTOM_TOOL = "(merged tools)"  # A span that sums up parallel calls, each of which has its own.


def _kind_of(span: Span) -> Kind | None:
    attributes = span.attributes
    if attributes.get("gen_ai.tool.name") == _PHANTOM_TOOL or span.name == "execute_tool (merged)":
        return "context"
    if "gen_ai.tool.name" in attributes:
        return "call"
    is_request = _REQUEST in attributes and _ARGUMENTS not in attributes and _RESULT not in attributes
    return "request" if is_request else None


def _read_call(span: Span, call: Call) -> None:
    get = span.attributes.get
    arguments, result = get(_ARGUMENTS), get(_RESULT)
    if arguments == "N/A" or arguments == result == "{}":  # With content off, ADK 1 writes two empty objects.
        arguments = result = None
    call.offer(get("gen_ai.tool.name"), get("gen_ai.tool.call.id"), arguments, result)
    # A tool fails by returning this. ADK 2 marks the span, and ADK 1 does not.
    call.is_error |= bool(mapping(result).get("error"))


def _read_request(span: Span, seen: Observation) -> None:
    if _REQUEST in span.attributes:
        offer_exchange(seen, read_bodies(span.attributes[_REQUEST], span.attributes.get(_RESPONSE), seen))


DIALECT = Dialect(
    "adk",
    frozenset({"gcp.vertex.agent.event_id", "gcp.vertex.agent.invocation_id", _REQUEST, _ARGUMENTS}),
    _kind_of,
    _read_call,
    _read_request,
)
