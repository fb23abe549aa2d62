"""Writes the same synthetic conversations in each format."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from benchmarks.synthetic import Generator, Span

Document = dict[str, Any]


class Step(NamedTuple):
    """One call, with the request that asked for it."""

    time: str
    call_id: str
    tool: str
    arguments: str
    result: str


class Talk(NamedTuple):
    name: str
    question: str
    steps: list[Step]
    spans: list[Span]
    tools: list[Document]


def _iso(moment_ns: int) -> str:
    return datetime.fromtimestamp(moment_ns / 1e9, UTC).isoformat()


def talks_of(generator: Generator) -> Iterator[Talk]:
    tools = [{"type": "function", "function": tool} for tool in json.loads(generator.menu)]
    keys = ("call.id", "name", "call.arguments", "call.result")
    for name, group in groupby((span for export in generator.exports() for span in export), lambda span: span.trace_id):
        spans = list(group)
        calls = [span for span in spans if "gen_ai.tool.name" in span.attributes]
        steps = [Step(_iso(span.start_ns), *(span.attributes[f"gen_ai.tool.{key}"] for key in keys)) for span in calls]
        if steps:
            yield Talk(name, generator.text(200), steps, spans, tools)


def _messages(talk: Talk) -> list[Document]:
    messages: list[Document] = [{"role": "user", "content": talk.question}]
    for step in talk.steps:
        call = {"id": step.call_id, "type": "function", "function": {"name": step.tool, "arguments": step.arguments}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": step.call_id, "content": step.result},
        ]
    return messages


def conversations(talk: Talk) -> Iterator[Document]:
    yield {"id": talk.name, "model": "gpt-4o", "tools": talk.tools, "messages": _messages(talk)}


def request_log(talk: Talk) -> Iterator[Document]:
    messages = _messages(talk)
    for index, step in enumerate(talk.steps):
        request = {"model": "gpt-4o", "messages": messages[: 2 * index + 1], "tools": talk.tools}
        usage = {"prompt_tokens": 4000 + 100 * index, "completion_tokens": 40}
        response = {
            "id": f"chatcmpl-{step.call_id[5:]}",
            "choices": [{"message": messages[2 * index + 1]}],
            "usage": usage,
        }
        yield {"conversation": talk.name, "timestamp": step.time, "request": request, "response": response}


def flat_calls(talk: Talk) -> Iterator[Document]:
    for step in talk.steps:
        yield {"conversation": talk.name} | step._asdict()


def claude_code(talk: Talk) -> Iterator[Document]:
    for index, step in enumerate(talk.steps):
        use = {"type": "tool_use", "id": step.call_id, "name": step.tool, "input": json.loads(step.arguments)}
        usage = {"input_tokens": 4000 + 100 * index, "output_tokens": 40}
        asked = {
            "role": "assistant",
            "id": f"msg_{step.call_id[5:]}",
            "model": "claude-sonnet-4-5",
            "content": [use],
            "usage": usage,
        }
        answered = {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": step.call_id, "content": step.result}],
        }
        for message in (asked, answered):
            line = {"type": message["role"], "uuid": f"{step.call_id}-{message['role']}", "timestamp": step.time}
            yield line | {"sessionId": talk.name, "isSidechain": False, "message": message}


def codex(talk: Talk) -> Iterator[Document]:
    yield {"timestamp": talk.steps[0].time, "type": "session_meta", "payload": {"id": talk.name}}
    for index, step in enumerate(talk.steps, 1):
        totals = {"total_token_usage": {"input_tokens": 4000 * index, "output_tokens": 40 * index}}
        for kind, payload in (
            (
                "response_item",
                {"type": "function_call", "name": step.tool, "arguments": step.arguments, "call_id": step.call_id},
            ),
            ("event_msg", {"type": "token_count", "info": totals}),
            ("response_item", {"type": "function_call_output", "call_id": step.call_id, "output": step.result}),
        ):
            yield {"timestamp": step.time, "type": kind, "payload": payload}


def atif(talk: Talk) -> Iterator[Document]:
    steps = [
        {
            "step_id": index,
            "timestamp": step.time,
            "source": "agent",
            "message": "",
            "tool_calls": [
                {"tool_call_id": step.call_id, "function_name": step.tool, "arguments": json.loads(step.arguments)}
            ],
            "observation": {"results": [{"source_call_id": step.call_id, "content": step.result}]},
        }
        for index, step in enumerate(talk.steps, 1)
    ]
    yield {"schema_version": "ATIF-v1.7", "session_id": talk.name, "agent": {"name": "coder"}, "steps": steps}


def mcp_log(talk: Talk) -> Iterator[Document]:
    yield {"jsonrpc": "2.0", "id": talk.name, "method": "initialize", "params": {"clientInfo": {"name": "coder"}}}
    for step in talk.steps:
        envelope = {"jsonrpc": "2.0", "id": step.call_id}
        yield envelope | {
            "method": "tools/call",
            "params": {"name": step.tool, "arguments": json.loads(step.arguments)},
        }
        yield envelope | {"result": {"content": [{"type": "text", "text": step.result}]}}


def console_spans(talk: Talk) -> Iterator[Document]:
    for span in talk.spans:
        context = {"trace_id": f"0x{span.trace_id}", "span_id": f"0x{span.span_id}"}
        times = {"start_time": _iso(span.start_ns), "end_time": _iso(span.end_ns)}
        yield {
            "name": span.name,
            "context": context,
            "parent_id": span.parent_id or None,
            "attributes": span.attributes,
        } | times


def jaeger(talk: Talk) -> Iterator[Document]:
    spans = [
        {
            "traceID": span.trace_id,
            "spanID": span.span_id,
            "operationName": span.name,
            "startTime": span.start_ns // 1000,
            "duration": (span.end_ns - span.start_ns) // 1000,
            "references": [{"refType": "CHILD_OF", "spanID": span.parent_id}] if span.parent_id else [],
            "tags": [{"key": key, "value": value} for key, value in span.attributes.items()],
        }
        for span in talk.spans
    ]
    yield {"data": [{"traceID": talk.name, "spans": spans}]}


def langfuse(talk: Talk) -> Iterator[Document]:
    observations = [
        {"id": step.call_id, "traceId": talk.name, "type": "TOOL", "name": step.tool, "startTime": step.time}
        | {"input": json.loads(step.arguments), "output": step.result}
        for step in talk.steps
    ]
    yield {"trace": {"id": talk.name, "timestamp": talk.steps[0].time}, "observations": observations}


def clickhouse(talk: Talk) -> Iterator[Document]:
    for span in talk.spans:
        ids = {"TraceId": span.trace_id, "SpanId": span.span_id, "ParentSpanId": span.parent_id or ""}
        attributes = {key: str(value) for key, value in span.attributes.items()}
        times = {"Timestamp": _iso(span.start_ns), "Duration": span.end_ns - span.start_ns}
        yield ids | times | {"SpanName": span.name, "SpanAttributes": attributes}


def _exchanges(talk: Talk) -> Iterator[tuple[str, str, str, Step, Any, Any]]:
    """Each request and call, as an id, a kind, a name, its step, an input and an output."""
    for step, line in zip(talk.steps, request_log(talk), strict=True):
        yield f"{step.call_id}-llm", "llm", "chat", step, line["request"], line["response"]
        yield step.call_id, "tool", step.tool, step, json.loads(step.arguments), step.result


def langsmith(talk: Talk) -> Iterator[Document]:
    for run_id, kind, name, step, inputs, output in _exchanges(talk):
        run = {"id": run_id, "trace_id": talk.name, "run_type": kind, "name": name, "start_time": step.time}
        yield run | {"inputs": inputs, "outputs": {"output": output}, "extra": {"tool_call_id": step.call_id}}


def braintrust(talk: Talk) -> Iterator[Document]:
    for span_id, kind, name, step, inputs, output in _exchanges(talk):
        row = {"span_id": span_id, "root_span_id": talk.name, "span_attributes": {"type": kind, "name": name}}
        yield row | {
            "created": step.time,
            "input": inputs,
            "output": output,
            "metadata": {"tool_call_id": step.call_id},
        }


def inspect_log(talk: Talk) -> Iterator[Document]:
    messages: list[Document] = [{"id": "question", "role": "user", "content": talk.question}]
    events, tools = [], [tool["function"] for tool in talk.tools]
    for step in talk.steps:
        call = {"id": step.call_id, "function": step.tool, "arguments": json.loads(step.arguments)}
        asked = {"id": f"{step.call_id}-asked", "role": "assistant", "content": "", "tool_calls": [call]}
        output = {"choices": [{"message": asked}], "usage": {"input_tokens": 4000, "output_tokens": 40}}
        request = {"model": "openai/gpt-4o", "input_refs": [[0, len(messages)]], "tools": tools, "output": output}
        events += [{"event": "model", "timestamp": step.time} | request]
        events += [{"event": "tool", "timestamp": step.time, "result": step.result} | call]
        messages += [asked, {"id": step.call_id, "role": "tool", "tool_call_id": step.call_id, "content": step.result}]
    sample = {"id": talk.name, "epoch": 1, "uuid": talk.name, "input": talk.question, "messages": messages}
    yield sample | {"events": events, "events_data": {"messages": messages}}


def gemini_cli(talk: Talk) -> Iterator[Document]:
    yield {"sessionId": talk.name, "projectHash": "0"}
    for step in talk.steps:
        message = {"id": f"{step.call_id}-asked", "timestamp": step.time, "type": "gemini", "content": ""}
        yield (message := message | {"tokens": {"input": 4000, "output": 40}})
        call = {"id": step.call_id, "name": step.tool, "args": json.loads(step.arguments), "status": "success"}
        yield message | {
            "toolCalls": [call | {"result": [{"functionResponse": {"response": {"output": step.result}}}]}]
        }


def copilot_cli(talk: Talk) -> Iterator[Document]:
    events: list[tuple[str, Step, Document]] = [("session.start", talk.steps[0], {"sessionId": talk.name})]
    for step in talk.steps:
        call = {"toolCallId": step.call_id, "arguments": json.loads(step.arguments)}
        events += [
            ("assistant.message", step, {"toolRequests": [call | {"name": step.tool}], "outputTokens": 40}),
            ("tool.execution_start", step, call | {"toolName": step.tool}),
            ("tool.execution_complete", step, {"toolCallId": step.call_id, "result": {"content": step.result}}),
        ]
    totals = {"requests": {"count": len(talk.steps)}, "usage": {"inputTokens": 4000 * len(talk.steps)}}
    events.append(("session.shutdown", talk.steps[-1], {"modelMetrics": {"gpt-4o": totals}}))
    for kind, step, data in events:
        yield {"type": kind, "id": f"{step.call_id} {kind}", "parentId": None, "timestamp": step.time, "data": data}


def opencode(talk: Talk) -> Iterator[Document]:
    messages = []
    for step in talk.steps:
        state = {"status": "completed", "input": json.loads(step.arguments), "output": step.result}
        info = {"id": step.call_id, "role": "assistant", "time": {"created": step.time}, "tokens": {"input": 4000}}
        part = {"id": f"{step.call_id}-part", "type": "tool", "callID": step.call_id, "tool": step.tool, "state": state}
        messages.append({"info": info, "parts": [part]})
    yield {"info": {"id": f"ses_{talk.name}", "time": {}}, "messages": messages}


WRITERS: tuple[Callable[[Talk], Iterator[Document]], ...] = (
    conversations,
    request_log,
    flat_calls,
    claude_code,
    codex,
    atif,
    mcp_log,
    console_spans,
    jaeger,
    langfuse,
    clickhouse,
    langsmith,
    braintrust,
    inspect_log,
    gemini_cli,
    copilot_cli,
    opencode,
)
