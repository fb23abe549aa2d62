"""Mozilla's any-agent, which has keys of its own under `gen_ai`."""

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect
from toolsift_ingest.read.messages import read_messages
from toolsift_ingest.read.messages.values import mapping, parse_json
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation


def _read_call(span: Span, call: Call) -> None:
    call.offer(arguments=span.attributes.get("gen_ai.tool.args"), result=span.attributes.get("gen_ai.output"))


def _read_request(span: Span, seen: Observation) -> None:
    output = span.attributes.get("gen_ai.output")
    listed = parse_json(output)
    calls = [
        {"name": call["tool.name"], "arguments": call.get("tool.args")}
        for call in map(mapping, listed if isinstance(listed, list) else ())
        if "tool.name" in call
    ]
    seen.items = seen.items or read_messages(
        {"role": "assistant", "content": None if calls else output, "tool_calls": calls}
    )


DIALECT = Dialect(
    "any_agent", frozenset({"gen_ai.output", "gen_ai.tool.args"}), lambda _: None, _read_call, _read_request
)
