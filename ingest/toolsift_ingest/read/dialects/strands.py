"""AWS's Strands Agents, which keeps content in span events."""

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, offer_menu
from toolsift_ingest.read.dialects.genai import with_content_events
from toolsift_ingest.read.messages import read_messages
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation


def _kind_of(span: Span) -> Kind | None:
    return "context" if "event_loop.cycle_id" in span.attributes else None


def _read_labels(span: Span, seen: Observation) -> None:
    if seen.kind == "context":
        offer_menu(seen, span.attributes.get("gen_ai.tool.definitions"))
        offer_menu(seen, span.attributes.get("gen_ai.agent.tools"))


def _read_call(span: Span, call: Call) -> None:
    call.is_error |= span.attributes.get("gen_ai.tool.status", span.attributes.get("tool.status")) == "error"
    for event in span.events:
        if event.name == "gen_ai.tool.message":  # On a chat span, an event of this name is a result.
            call.offer(arguments=event.attributes.get("content"))
        elif event.name == "gen_ai.choice":
            call.offer(result=event.attributes.get("message"))
    attributes = with_content_events(span)
    for item in read_messages(attributes.get("gen_ai.input.messages")):
        if item.kind == "call":
            call.offer(arguments=item.content)
    for item in read_messages(attributes.get("gen_ai.output.messages")):
        if item.kind == "result":
            call.offer(result=item.content)


DIALECT = Dialect(
    "strands",
    frozenset({"gen_ai.event.start_time", "gen_ai.agent.tools", "gen_ai.tool.status"}),
    _kind_of,
    _read_call,
    read_labels=_read_labels,
)
