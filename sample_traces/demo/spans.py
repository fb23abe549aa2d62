"""Records a script as OpenTelemetry GenAI spans, in OTLP JSON."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from toolsift_ingest.records import Definition, Item, Menu
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.tokens.prompt import Prompt

from .script import Script
from .story import provider_and_model, service_version
from .traffic import AGENT_OF_FLOW, ONCALL, SUPPORT

INSTRUCTIONS = {
    ONCALL: "You help the engineer on call. Check facts with your tools, be brief, and ask before a rollback.",
    SUPPORT: "You help the support team with customers' accounts. Look things up before you answer, and be brief.",
}
ROLES = {"system": "system", "user": "user", "assistant": "assistant", "call": "assistant", "result": "tool"}
OPENAI_CACHE_BLOCK_TOKENS = 128
UNEXPLAINED_FAILURE_EVERY = 20


class Offer:
    """A list of tools, encoded once for the hundreds of conversations that carry it."""

    def __init__(self, tools: Sequence[dict[str, Any]]) -> None:
        self.menu = Menu(tuple(Definition(tool["name"], tool["description"], tool["inputSchema"]) for tool in tools))
        self.attribute = msgspec.Raw(msgspec.json.encode(json.dumps([{"type": "function"} | tool for tool in tools])))


class Recorder:
    def __init__(self, script: Script, flow: str, monday: datetime, offer: Offer) -> None:
        self.script, self.flow, self.offer = script, flow, offer
        self.agent = AGENT_OF_FLOW[flow]
        self.provider, self.model = provider_and_model(self.agent, script.when)
        self.conversation_id = script.new_id("conv-")
        self.trace_id = script.new_id(digits=32)
        self.clock_ns = int((monday + script.when).timestamp()) * 10**9
        self.prompt = Prompt(self.model, self.provider)
        self.history: list[dict[str, Any]] = []
        self.sent_tokens = 0
        self.spans: list[dict[str, Any]] = []

    def export(self) -> dict[str, Any]:
        items = [Item("system", INSTRUCTIONS[self.agent]), *self.script.items]
        for index, item in enumerate(items):
            if item.kind in ("assistant", "call"):
                self._request(item)
            elif item.kind == "result":
                self._execution(items[index - 1], item)
            elif self.spans:
                self.clock_ns += self.script.random.randint(8, 60) * 10**9  # The user reads and types.
            self.prompt.add([item])
            self.history.append(_message(item))
        self._evaluation()
        resource = {
            "service.name": self.agent,
            "service.version": service_version(self.script.when),
            "deployment.environment.name": "production",
        }
        scope = {"scope": {"name": "toolsift.demo"}, "spans": self.spans}
        return {"resource": {"attributes": _attributes(resource)}, "scopeSpans": [scope]}

    def _request(self, output: Item) -> None:
        input_tokens = self.prompt.tokens(self.offer.menu)
        said = output.content if output.kind == "assistant" else f"{output.tool} {json.dumps(output.content)}"
        output_tokens = count_tokens(said)
        attributes = {
            "gen_ai.provider.name": self.provider,
            "gen_ai.request.model": self.model,
            "gen_ai.usage.input_tokens": input_tokens,
            "gen_ai.usage.output_tokens": output_tokens,
            "gen_ai.input.messages": msgspec.json.encode(self.history).decode(),
            "gen_ai.output.messages": msgspec.json.encode([_message(output)]).decode(),
        }
        # Conversations are far enough apart that each starts with a cold cache.
        if self.provider == "anthropic":
            attributes["gen_ai.usage.cache_read.input_tokens"] = self.sent_tokens
            attributes["gen_ai.usage.cache_creation.input_tokens"] = input_tokens - self.sent_tokens
        else:
            cached = self.sent_tokens - self.sent_tokens % OPENAI_CACHE_BLOCK_TOKENS
            attributes["gen_ai.usage.cache_read.input_tokens"] = cached
        if not self.spans:
            attributes["gen_ai.tool.definitions"] = self.offer.attribute
        self.sent_tokens = input_tokens
        self._span("chat", self.model, attributes, self.script.random.uniform(600, 1400) + 15 * output_tokens)

    def _execution(self, call: Item, result: Item) -> None:
        attributes = {
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.call.id": call.call_id,
            "gen_ai.tool.call.arguments": json.dumps(call.content),
            "gen_ai.tool.call.result": result.content,
        }
        milliseconds = (80 + len(result.content) / 2) * self.script.random.lognormvariate(0, 0.5)
        self._span("execute_tool", str(call.tool), attributes, milliseconds)
        if result.is_error:
            self.spans[-1]["status"] = {"code": 2, "message": result.content}

    def _evaluation(self) -> None:
        """A grader's verdict. It also fails some conversations for reasons that no tool call shows."""
        has_passed = self.script.is_success and int(self.trace_id, 16) % UNEXPLAINED_FAILURE_EVERY != 0
        verdict = {
            "gen_ai.evaluation.name": "task_completion",
            "gen_ai.evaluation.score.label": "pass" if has_passed else "fail",
        }
        event = {"name": "gen_ai.evaluation.result", "timeUnixNano": self.spans[-1]["endTimeUnixNano"]}
        self.spans[-1]["events"] = [event | {"attributes": _attributes(verdict)}]

    def _span(self, operation: str, subject: str, attributes: dict[str, Any], milliseconds: float) -> None:
        started, self.clock_ns = self.clock_ns, self.clock_ns + int(milliseconds) * 10**6
        labels = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": self.conversation_id,
            "gen_ai.agent.name": self.agent,
            "gen_ai.workflow.name": self.flow,
        }
        self.spans.append(
            {
                "traceId": self.trace_id,
                "spanId": self.script.new_id(digits=16),
                "name": f"{operation} {subject}",
                "startTimeUnixNano": str(started),
                "endTimeUnixNano": str(self.clock_ns),
                "attributes": _attributes(labels | attributes),
            }
        )
        self.clock_ns += 5 * 10**6


def _message(item: Item) -> dict[str, Any]:
    if item.kind == "call":
        part = {"type": "tool_call", "id": item.call_id, "name": item.tool, "arguments": item.content}
    elif item.kind == "result":
        part = {"type": "tool_call_response", "id": item.call_id, "response": item.content}
    else:
        part = {"type": "text", "content": item.content}
    return {"role": ROLES[item.kind], "parts": [part]}


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
        for key, value in values.items()
    ]
