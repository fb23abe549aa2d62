"""What each library writes in versions and setups that no capture shows."""

import json

import pytest

from toolsift_ingest.read.formats.otlp import read_export
from toolsift_ingest.records import Usage
from traces import call_span, otlp, request_span, span, tool


def seen_in(attributes, events=(), **options):
    record = attributes if "traceId" in attributes else span(1, attributes, **options)
    record["events"] = [{"name": name, "attributes": span(1, fields)["attributes"]} for name, fields in events]
    [seen] = read_export("traces", True, json.dumps(otlp(record)).encode())
    return seen


def steps(items):
    return [(item.kind, item.content) for item in items]


TRACELOOP = {"traceloop.span.kind": "tool", "traceloop.entity.name": "find"}
OPENINFERENCE = {"openinference.span.kind": "TOOL", "tool.name": "find"}


@pytest.mark.parametrize(
    ("attributes", "arguments"),
    [
        (TRACELOOP | {"traceloop.entity.input": {"args": [], "kwargs": {"q": 1}}}, {"q": 1}),
        (TRACELOOP | {"traceloop.entity.input": {"args": [1], "kwargs": {}}}, None),
        (TRACELOOP | {"traceloop.entity.input": {"input_str": "{'q': 1}", "kwargs": {}}}, {"q": 1}),
        (TRACELOOP | {"traceloop.entity.input": {"tool_name": "find", "arguments": {"q": 1}}}, {"q": 1}),
        (OPENINFERENCE | {"input.value": "a bare value"}, None),
        (OPENINFERENCE | {"input.value": {"args": ["-l"]}}, {"args": ["-l"]}),
        (
            OPENINFERENCE | {"input.value": {"tool_string": "", "calling": "tool_name='find' arguments={'q': 1}"}},
            {"q": 1},
        ),
        ({"langfuse.observation.type": "tool", "langfuse.observation.input": "{'q': None}"}, {"q": None}),
        ({"langsmith.span.kind": "tool", "gen_ai.prompt": {"input": {"q": 1}}}, {"q": 1}),
        ({"gen_ai.tool.name": "find", "gen_ai.tool.args": {"q": 1}}, {"q": 1}),
        ({"gen_ai.tool.name": "find", "tool_arguments": {"q": 1}}, {"q": 1}),
        (
            {"gen_ai.tool.name": "find", "gcp.vertex.agent.tool_call_args": {}, "gcp.vertex.agent.tool_response": {}},
            None,
        ),
        ({"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": {"q": 1}}, {"q": 1}),
    ],
)
def test_arguments_are_the_models_or_unknown(attributes, arguments):
    call = seen_in(attributes, name="find").items[0]

    assert (call.tool, call.content) == ("find", arguments)


def test_mlflow_numbering_is_no_part_of_a_name_unless_the_tool_has_it():
    attributes = {"mlflow.spanType": '"TOOL"', "mlflow.spanFunctionName": '"find"'}

    assert seen_in(attributes, name="find_2").items[0].tool == "find"
    assert seen_in(attributes | {"mlflow.spanFunctionName": '"find_2"'}, name="find_2").items[0].tool == "find_2"


def test_unfinished_arguments_are_the_models_only_where_the_call_failed():
    unfinished = '{"query": "' + "x" * 90

    failed = seen_in(call_span(1, "find", unfinished, error="bad JSON"))
    ran = seen_in(call_span(1, "find", unfinished, "ok"))
    failed_at_a_limit = seen_in(call_span(1, "find", unfinished[:64], error="no such order"))

    assert (failed.items[0].content, failed.has_cut_values) == (unfinished, False)
    assert (ran.items[0].content, ran.has_cut_values) == (None, True)
    assert (failed_at_a_limit.items[0].content, failed_at_a_limit.has_cut_values) == (None, True)


def test_a_cut_output_still_names_its_calls():
    record = request_span(1, calls=[("a", "find", {"q": 1}), ("b", "write", {"path": "p", "text": "x" * 500})])
    record["attributes"][-1]["value"]["stringValue"] = record["attributes"][-1]["value"]["stringValue"][:400]

    seen = seen_in(record)

    assert [(item.tool, item.content) for item in seen.items] == [("find", {"q": 1}), ("write", None)]
    assert seen.has_cut_values


def test_flattened_arguments_at_the_length_limit_are_unknown():
    call = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
    cut = ('{"text": "' + "x" * 200)[:128]

    seen = seen_in({"openinference.span.kind": "LLM", f"{call}.name": "write", f"{call}.arguments": cut})

    assert (steps(seen.items), seen.has_cut_values) == ([("call", None)], True)


@pytest.mark.parametrize(
    ("extra", "error", "events", "reason"),
    [
        ({}, "Boom()Traceback (most recent call last):\n  File", (), "Boom()"),
        ({}, "vague", [("exception", {"exception.message": "no order 7"})], "no order 7"),
        ({"error.type": "builtins.TimeoutError"}, None, (), "TimeoutError"),
        ({"error.type": "tool_error"}, None, (), None),
        (
            {"mcp.method.name": "tools/call", "rpc.response.status_code": "-32602"},
            None,
            (),
            "MCP error -32602: Invalid params",
        ),
    ],
)
def test_a_failure_has_its_best_reason(extra, error, events, reason):
    result = seen_in(call_span(1, "find", extra=extra, error=error), events).items[1]

    assert (result.is_error, result.content) == (True, reason)


def test_a_pause_for_approval_is_no_failure():
    events = [("exception", {"exception.type": "langgraph.errors.GraphInterrupt"})]

    assert steps(seen_in(call_span(1, "refund", {}, error="paused"), events).items) == [("call", {})]


def test_flattened_indexes_are_in_numeric_order():
    attributes = {"llm.request.type": "chat"}
    for index in sorted(range(12), key=str):
        attributes |= {f"gen_ai.prompt.{index}.role": "user", f"gen_ai.prompt.{index}.content": f"m{index}"}

    assert [item.content for item in seen_in(attributes).history] == [f"m{index}" for index in range(12)]


def test_traceloop_writes_anthropic_blocks_as_json():
    blocks = [{"tool_use_id": "a", "type": "tool_result", "content": "no", "is_error": True}]

    [result] = seen_in(
        {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": blocks, "llm.request.type": "chat"}
    ).history

    assert (result.kind, result.call_id, result.content, result.is_error) == ("result", "a", "no", True)


@pytest.mark.parametrize(
    "attributes",
    [
        {"openinference.span.kind": "LLM", "llm.tools.0.tool.json_schema": tool("find")},
        {"llm.request.functions.3.name": "find", "gen_ai.completion.0.role": "assistant"},
    ],
)
def test_a_tool_list_that_may_have_lost_entries_is_partial(attributes):
    seen = seen_in(span(1, attributes) | {"droppedAttributesCount": 9})

    assert ([each.name for each in seen.menu.definitions], seen.menu.is_partial) == (["find"], True)
    assert seen.dropped_attributes == 9


def test_pydantic_format_1_keeps_events_in_an_attribute():
    call = {"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    events = [
        {"event.name": "gen_ai.user.message", "role": "user", "content": "hi"},
        {"event.name": "gen_ai.choice", "index": 0, "message": {"role": "assistant", "tool_calls": [call]}},
    ]
    parameters = {
        "function_tools": [{"name": "find", "parameters_json_schema": {"type": "object"}}],
        "output_tools": [],
    }

    seen = seen_in(request_span(1, extra={"events": events, "model_request_parameters": parameters}))

    assert (steps(seen.history), steps(seen.items)) == ([("user", "hi")], [("call", {})])
    assert seen.menu.definitions[0].schema == {"type": "object"}


def test_the_ai_sdk_5_leaves_anthropics_cache_in_the_metadata():
    usage = {"input_tokens": 900, "output_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 0}
    attributes = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.provider": "anthropic.messages",
        "ai.usage.inputTokens": 900,
        "ai.usage.outputTokens": 5,
        "gen_ai.usage.input_tokens": 900,
        "gen_ai.system": "anthropic.messages",
        "ai.response.providerMetadata": {"anthropic": {"usage": usage}},
    }

    seen = seen_in(attributes)

    assert (seen.provider, seen.usage) == ("anthropic", Usage(1000, 5, 100, 0))


def test_a_structured_answer_is_not_taken_for_the_response():
    seen = seen_in(
        {"langfuse.observation.type": "generation", "langfuse.observation.output": {"id": 7, "model": "Golf"}}
    )

    assert (seen.kind, seen.response_id, seen.model) == ("request", None, None)


@pytest.mark.parametrize(
    ("attributes", "conversation"),
    [
        ({"ai.telemetry.metadata.chatId": "c"}, "c"),
        ({"langfuse.observation.metadata.thread_id": '"c"'}, "c"),
        ({"session.id": "other", "gen_ai.conversation.id": "c"}, "c"),
        ({"session.id": "[Scrubbed due to 'session']"}, None),
        ({"mcp.session.id": "c", "thread.id": 7}, None),
    ],
)
def test_the_conversation_is_what_the_application_called_it(attributes, conversation):
    assert seen_in(attributes).conversation_id == conversation


def test_an_agent_span_lends_its_menu_but_never_its_usage():
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.tools": ["a"], "gen_ai.usage.input_tokens": 9}

    seen = seen_in(attributes)

    assert (seen.kind, seen.usage, [each.name for each in seen.menu.definitions]) == ("context", None, ["a"])


def test_a_full_span_may_have_lost_tools_though_it_reports_no_drop():
    attributes = {"openinference.span.kind": "LLM", "llm.tools.0.tool.json_schema": tool("find")}

    assert not seen_in(attributes).menu.is_partial
    assert seen_in(attributes | {f"filler{number}": 1 for number in range(126)}).menu.is_partial
