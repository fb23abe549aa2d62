"""Loads the same synthetic conversations, with real text, in each of the other formats."""

import gzip
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

import toolsift
from benchmarks.measuring import Bench, ingest, json_loop_seconds, report_ratio
from benchmarks.synthetic import Generator, Recipe, Span, as_json_line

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


def _talks(generator: Generator) -> Iterator[Talk]:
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


def otlp_gzip(talk: Talk) -> Iterator[Document]:
    yield json.loads(as_json_line(talk.spans))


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
    otlp_gzip,
)


def formats(bench: Bench) -> None:
    """Each format against the same calls as OTLP JSON, on a small and a large input."""
    path = bench.folder / "input.jsonl"
    for spans in (bench.sized(1000), bench.sized(100_000)):
        talks = list(_talks(Generator(Recipe(spans, bench.seed, has_real_text=True))))
        calls = sum(len(talk.steps) for talk in talks)
        path.write_bytes(b"".join(as_json_line(talk.spans) for talk in talks))
        reference = ingest(bench.store(), path).seconds
        report_ratio(f"{calls:,} calls as OTLP JSON, against json.loads", reference, json_loop_seconds(path))
        for write in WRITERS:
            with gzip.open(path, "wt", compresslevel=1) if write is otlp_gzip else path.open("w") as file:
                file.writelines(json.dumps(document) + "\n" for talk in talks for document in write(talk))
            run = ingest(store := bench.store(), path)
            if (found := toolsift.open(store).coverage().calls) != calls:
                raise RuntimeError(f"{write.__name__}: {found} calls, not {calls}")
            detail = f"{path.stat().st_size / 1e6:.0f} MB file, {run.peak_mb:.0f} MB"
            report_ratio(f"{calls:,} calls as {write.__name__}, against OTLP JSON", run.seconds, reference, detail)
