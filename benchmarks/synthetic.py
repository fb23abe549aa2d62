"""Seeded synthetic agent traces in the GenAI conventions, with their true totals."""

import json
import random
import sysconfig
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

SPANS_PER_EXPORT = 512
START_NS = 1_767_225_600 * 10**9  # 2026-01-01
DAY_NS = 86_400 * 10**9
TOOLS = """read_file search_code run_command edit_file list_directory write_file web_search fetch_url
sql_query git_diff git_commit run_tests get_issue create_issue list_issues add_comment
get_pull_request create_pull_request send_message list_channels search_docs get_customer
update_ticket describe_table create_event list_events browser_click browser_screenshot
rotate_secret export_report translate_text""".split()  # noqa: SIM905
CALLED = TOOLS[:24]
WEIGHTS = [1 / rank for rank in range(1, len(CALLED) + 1)]
MODELS = [("openai", "gpt-4o"), ("openai", "gpt-4o-mini"), ("anthropic", "claude-sonnet-4-5")]
PARAMETERS = ["path", "query", "limit", "id", "filter", "format", "cursor", "timeout", "body", "branch"]
NUMERIC = ("limit", "timeout")
WORDS = """the of to and in for with from file user request result value table index config service
error retry list item query return status build test commit branch issue token cache path module
function class update create delete customer order invoice event channel message search page
naïve café 数据 "quoted" src/app/main.py {key} 42 1024 true null""".split()  # noqa: SIM905
ERRORS = [
    ("ValidationError", "1 validation error: field required"),
    ("TimeoutError", "tool call timed out after 30s"),
    ("RateLimitError", "429 Too Many Requests"),
    ("NotFoundError", "404 resource not found"),
    ("PermissionError", "403 permission denied"),
]
RESOURCE = {"service.name": "agent-service", "deployment.environment.name": "prod"}
Call = tuple[str, dict[str, Any]]


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Span(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    kind: int
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]
    error: str | None = None


@dataclass(frozen=True)
class Recipe:
    spans: int
    seed: int = 1
    menu_on_every_request: bool = False
    has_real_text: bool = False  # Python's own source and docstrings, in place of a short word list.
    days: int = 90
    first_day: int = 0


@dataclass
class Totals:
    spans: int = 0
    requests: int = 0
    input_tokens: int = 0
    calls: Counter[str] = field(default_factory=Counter)


def real_text() -> str:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")) + sorted(
        Path(sysconfig.get_path("stdlib")).glob("[a-r]*/*.py")
    )
    return "".join(path.read_text(encoding="utf-8", errors="replace") for path in files)


class Generator:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.totals = recipe, Totals()
        self.rng = rng = random.Random(recipe.seed)
        words = WORDS * 20 + [f"{rng.getrandbits(24):x}" for _ in range(300)] + ["\n"] * 60
        self.pool = real_text() if recipe.has_real_text else " ".join(rng.choices(words, k=1_500_000))
        self.parameters = {tool: rng.sample(PARAMETERS, rng.randint(1, 4)) for tool in TOOLS}
        self.menu = compact([self._definition(tool) for tool in TOOLS])

    def exports(self) -> Iterator[list[Span]]:
        """A trace may straddle two."""
        recipe, pending = self.recipe, list[Span]()
        while (done := self.totals.spans) < recipe.spans:
            start = START_NS + recipe.first_day * DAY_NS + recipe.days * DAY_NS * done // recipe.spans
            pending += self._trace(recipe.spans - done, start + self.rng.randrange(10**9))
            if len(pending) >= SPANS_PER_EXPORT:
                yield pending[:SPANS_PER_EXPORT]
                pending = pending[SPANS_PER_EXPORT:]
        if pending:
            yield pending

    def text(self, size: int) -> str:
        start = self.rng.randrange(len(self.pool) - size)
        return self.pool[start : start + size]

    def _id(self, size: int) -> str:
        return f"{self.rng.getrandbits(8 * size) or 1:0{2 * size}x}"

    def _definition(self, tool: str) -> dict[str, Any]:
        description = self.text(self.rng.randint(60, 260))
        properties = {
            name: {
                "type": "integer" if name in NUMERIC else "string",
                "description": self.text(self.rng.randint(20, 60)),
            }
            for name in self.parameters[tool]
        }
        schema = {"type": "object", "required": self.parameters[tool][:1], "properties": properties}
        return {"type": "function", "name": tool, "description": description, "parameters": schema}

    def _choose(self, failed: Call | None) -> Call:
        rng = self.rng
        if failed and rng.random() < 0.6:
            return failed
        tool = rng.choices(CALLED, WEIGHTS)[0]
        names = self.parameters[tool]
        return tool, {name: rng.randint(1, 100) if name in NUMERIC else self.text(rng.randint(8, 40)) for name in names}

    def _trace(self, budget: int, start: int) -> list[Span]:
        rng, spans, now = self.rng, list[Span](), start
        trace, root, conversation = self._id(16), self._id(8), f"conv_{self._id(6)}"
        provider, model = rng.choice(MODELS)
        agent = rng.choice(["coder", "support", "analyst"])
        shared = {"gen_ai.provider.name": provider, "gen_ai.conversation.id": conversation}
        history = [compact({"role": "user", "parts": [{"type": "text", "content": self.text(rng.randint(60, 400))}]})]
        turns, failed = min(12, 1 + int(rng.expovariate(1 / 3))), None

        def add(name: str, kind: int, seconds: float, attributes: dict[str, Any], error: str | None = None) -> None:
            nonlocal now
            spans.append(Span(trace, self._id(8), root, name, kind, now, now + int(seconds * 1e9), attributes, error))
            now = spans[-1].end_ns

        for turn in range(turns + 1):
            if (room := budget - 1 - len(spans)) < 1:
                break
            calls = []
            for _ in range(0 if turn == turns else min(room - 1, rng.choice([1, 1, 1, 2, 3]))):
                call = self._choose(failed)
                calls.append((call, f"call_{self._id(10)}", call == failed))
                failed = None
            parts: list[dict[str, Any]] = [
                {"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments}
                for (tool, arguments), call_id, _ in calls
            ] or [{"type": "text", "content": self.text(rng.randint(100, 600))}]
            attributes = self._request(model, history, parts, has_menu=self.recipe.menu_on_every_request or turn == 0)
            add(f"chat {model}", 3, rng.lognormvariate(0.3, 0.6), attributes | shared)
            history.append(compact({"role": "assistant", "parts": parts}))
            for call, call_id, is_retry in calls:
                error = rng.choice(ERRORS) if rng.random() < (0.6 if is_retry else 0.07) else None
                result = error[1] if error else self.text(min(20_000, 1 + int(rng.lognormvariate(5.5, 1.0))))
                attributes = {
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": call[0],
                    "gen_ai.tool.type": "function",
                    "gen_ai.tool.call.id": call_id,
                    "gen_ai.tool.call.arguments": compact(call[1]),
                    "gen_ai.tool.call.result": result,
                }
                if error:
                    attributes["error.type"], failed = error[0], call
                add(f"execute_tool {call[0]}", 1, rng.lognormvariate(-2, 1), attributes, error and error[1])
                self.totals.calls[call[0]] += 1
                answer = {"type": "tool_call_response", "id": call_id, "response": result}
                history.append(compact({"role": "tool", "parts": [answer]}))
            if not calls:
                break
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent} | shared
        spans.append(Span(trace, root, "", f"invoke_agent {agent}", 1, start, now + 1000, attributes))
        self.totals.spans += len(spans)
        return spans

    def _request(
        self, model: str, history: list[str], parts: list[dict[str, Any]], *, has_menu: bool
    ) -> dict[str, Any]:
        """Token counts are a quarter of the characters."""
        finish = "tool_call" if parts[0]["type"] == "tool_call" else "stop"
        sent, output = (
            f"[{','.join(history)}]",
            compact([{"role": "assistant", "parts": parts, "finish_reason": finish}]),
        )
        input_tokens = (len(self.menu) + len(sent)) // 4
        self.totals.requests += 1
        self.totals.input_tokens += input_tokens
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": model,
            "gen_ai.response.model": model,
            "gen_ai.request.temperature": 0.2,
            "gen_ai.response.id": f"resp_{self._id(10)}",
            "gen_ai.response.finish_reasons": [finish],
            "gen_ai.usage.input_tokens": input_tokens,
            "gen_ai.usage.output_tokens": len(output) // 4,
            "gen_ai.input.messages": sent,
            "gen_ai.output.messages": output,
        } | ({"gen_ai.tool.definitions": self.menu} if has_menu else {})


def _json_value(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"arrayValue": {"values": [_json_value(each) for each in value]}}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"stringValue" if isinstance(value, str) else "doubleValue": value}


def as_json_line(spans: list[Span]) -> bytes:
    def pairs(attributes: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"key": key, "value": _json_value(value)} for key, value in attributes.items()]

    encoded = [
        {"traceId": span.trace_id, "spanId": span.span_id}
        | ({"parentSpanId": span.parent_id} if span.parent_id else {})
        | {
            "name": span.name,
            "kind": span.kind,
            "startTimeUnixNano": str(span.start_ns),
            "endTimeUnixNano": str(span.end_ns),
            "attributes": pairs(span.attributes),
            "status": {"code": 2, "message": span.error} if span.error else {},
        }
        for span in spans
    ]
    scope = {"scope": {"name": "synthetic"}, "spans": encoded}
    return (
        compact({"resourceSpans": [{"resource": {"attributes": pairs(RESOURCE)}, "scopeSpans": [scope]}]}).encode()
        + b"\n"
    )


def _set_value(target: AnyValue, value: Any) -> None:
    if isinstance(value, list):
        for each in value:
            _set_value(target.array_value.values.add(), each)
    else:
        setattr(target, {str: "string_value", int: "int_value", float: "double_value"}[type(value)], value)


def as_protobuf(spans: list[Span]) -> bytes:
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    for key, value in RESOURCE.items():
        _set_value(resource.resource.attributes.add(key=key).value, value)
    scope = resource.scope_spans.add()
    for span in spans:
        encoded = scope.spans.add(
            trace_id=bytes.fromhex(span.trace_id),
            span_id=bytes.fromhex(span.span_id),
            parent_span_id=bytes.fromhex(span.parent_id),
            name=span.name,
            kind=span.kind,
            start_time_unix_nano=span.start_ns,
            end_time_unix_nano=span.end_ns,
        )
        for key, value in span.attributes.items():
            _set_value(encoded.attributes.add(key=key).value, value)
        if span.error:
            encoded.status.code, encoded.status.message = 2, span.error
    return request.SerializeToString()


def as_frame(spans: list[Span]) -> bytes:
    """As the Collector's file exporter writes protobuf."""
    body = as_protobuf(spans)
    return len(body).to_bytes(4) + body


def write(path: Path, recipe: Recipe) -> Totals:
    """Protobuf for a `.pb` path, else JSON lines."""
    generator, encode = Generator(recipe), as_frame if path.suffix == ".pb" else as_json_line
    with path.open("wb") as file:
        file.writelines(map(encode, generator.exports()))
    return generator.totals
