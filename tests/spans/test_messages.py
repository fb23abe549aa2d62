import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolsift_ingest.read.messages import (
    read_arguments,
    read_exchange,
    read_menu,
    read_messages,
    read_result,
    read_usage,
)
from toolsift_ingest.read.messages.values import RecentlyRead
from toolsift_ingest.records import Definition, Usage

Q = {"q": 1}
SCHEMA = {"type": "object"}
OPENAI_CALL = {"id": "a", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}
ANTHROPIC_CALL = {"type": "tool_use", "id": "a", "name": "find", "input": Q}
SHAPES = {
    "openai": [
        {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
    ],
    "responses": [
        {"type": "reasoning", "summary": [], "content": []},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "find", "arguments": '{"q": 1}'},
        {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "ok"}]},
    ],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, ANTHROPIC_CALL]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]},
    ],
    "gemini": [
        {
            "role": "model",
            "parts": [{"text": "hm", "thought": True}, {"functionCall": {"id": "a", "name": "find", "args": Q}}],
        },
        {"role": "user", "parts": [{"function_response": {"id": "a", "name": "find", "response": {"output": "ok"}}}]},
    ],
    "genai": [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "find", "arguments": Q}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "ok"}]},
    ],
    "bedrock": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "find", "input": Q}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "ok"}]}}]},
    ],
    "ai sdk": [
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "find", "input": Q}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": "ok"}}],
        },
    ],
    "langchain": [
        {"type": "ai", "data": {"content": [ANTHROPIC_CALL], "tool_calls": [{"name": "find", "args": Q, "id": "a"}]}},
        {"lc": 1, "type": "constructor", "id": ["ToolMessage"], "kwargs": {"content": "ok", "tool_call_id": "a"}},
    ],
    "pydantic ai": [
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "find", "args": Q, "tool_call_id": "a"}],
        },
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": "ok", "tool_call_id": "a"}]},
    ],
}


def fields(items):
    return [(item.kind, item.content, item.call_id, item.tool, item.is_error) for item in items]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", [list, json.dumps])
def test_every_shape_reads_alike(shape, form):
    call, result = fields(read_messages(form(SHAPES[shape])))

    assert call == ("call", Q, "a", "find", False)
    assert result[:3] == ("result", "ok", "a")


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": SHAPES["openai"][0]}, {"message": {"role": "assistant", "content": "another"}}]},
        {"output": SHAPES["responses"][:2]},
        {"type": "message", "role": "assistant", "content": [ANTHROPIC_CALL]},
        {"candidates": [{"content": SHAPES["gemini"][0]}]},
        {"output": {"message": SHAPES["bedrock"][0]}},
        {"generations": [[{"text": "", "type": "ChatGeneration", "message": SHAPES["langchain"][0]}]]},
    ],
)
def test_a_response_body_gives_its_output(response):
    assert fields(read_messages(response)) == [("call", Q, "a", "find", False)]


def test_a_repeated_message_is_the_same_item():
    first, longer = read_messages(json.dumps(SHAPES["genai"][:1])), read_messages(json.dumps(SHAPES["genai"]))

    assert first[0] is longer[0]


def test_the_cache_stays_within_its_budget():
    recent = RecentlyRead(10_000)
    for number in range(100):
        recent.keep(number, 1_000, "read")

    assert (recent.get(0), recent.get(99)) == (None, "read")


TEXTS = st.sampled_from(["", "hi", "<elided>", '{"q": 1}', '{"q": ', '[{"text": "[]"}]'])
VALUES = st.none() | TEXTS | st.just(Q) | st.just([])
PARTS = st.one_of(
    st.fixed_dictionaries({"type": st.just("text")}, optional={"content": TEXTS}),
    st.fixed_dictionaries({"type": st.just("tool_call"), "name": TEXTS}, optional={"id": TEXTS, "arguments": VALUES}),
    st.fixed_dictionaries(
        {"type": st.just("tool_call_response")}, optional={"id": TEXTS, "response": VALUES, "result": VALUES}
    ),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(["system", "user", "assistant", "tool", "model"]), st.lists(PARTS, max_size=3))
def test_text_and_parsed_messages_read_alike(role, parts):
    messages = [{"role": role, "parts": parts}]

    assert fields(read_messages(json.dumps(messages))) == fields(read_messages(messages))


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        ('{"q": 1}', Q),
        (json.dumps('{"q": 1}'), Q),
        ("", {}),
        ('{"q": ', '{"q": '),
        ("ls", "ls"),
        ("__REDACTED__", None),
    ],
)
def test_arguments(written, arguments):
    assert read_arguments(written) == arguments


def blocks(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


@pytest.mark.parametrize(
    ("value", "content", "is_error"),
    [
        (blocks("no", isError=True), "no", True),
        (json.dumps(blocks(json.dumps(blocks("no", isError=True)))), "no", True),
        (blocks('{"code": 5, "isError": true}'), '{"code": 5, "isError": true}', True),
        ({"content": [], "structuredContent": {"result": []}}, [], False),
        (
            {"content": [{"type": "image", "data": "AAAA"}, {"type": "text", "text": "a chart"}]},
            "[image]\na chart",
            False,
        ),
        ("data:image/png;base64," + "A" * 100, "[image]", False),
        ({"type": "tool", "content": "no", "tool_call_id": "a", "status": "error"}, "no", True),
        ("content='[]' name='find' tool_call_id='a'", "[]", False),
        ({"type": "error-text", "value": "no"}, "no", True),
        ('{"result": null}', "null", False),
        ("<elided>", None, False),
    ],
)
def test_envelopes_come_off(value, content, is_error):
    result = read_result(value)

    assert (result.content, result.is_error) == (content, is_error)


@pytest.mark.parametrize(
    "value",
    [
        "N/A",
        '{"content": "a page", "status": "error"}',
        '{"content": [1, 2], "total": 2}',
        '{"result": "noop", "_id": "7"}',
        '[{"type": "image", "name": "logo"}]',
        '[{"text": "hi", "author": "ann"}]',
    ],
)
def test_a_tools_own_data_is_left_alone(value):
    result = read_result(value)

    assert (result.content, result.is_error) == (value, False)


@pytest.mark.parametrize(
    ("entry", "definition"),
    [
        ("find", Definition("find")),
        (
            {"type": "function", "function": {"name": "find", "parameters": SCHEMA, "strict": True}},
            Definition("find", schema=SCHEMA, is_strict=True),
        ),
        (
            {"name": "find", "input_schema": SCHEMA, "defer_loading": True},
            Definition("find", schema=SCHEMA, is_deferred=True),
        ),
        ({"name": "find", "inputSchema": SCHEMA, "annotations": Q}, Definition("find", schema=SCHEMA, annotations=Q)),
        ({"toolSpec": {"name": "find", "inputSchema": {"json": SCHEMA}}}, Definition("find", schema=SCHEMA)),
        ({"functionDeclarations": [{"name": "find", "description": "d"}]}, Definition("find", "d")),
        ({"type": "namespace", "name": "crm", "tools": [{"name": "find"}]}, Definition("find", server="crm")),
        ({"type": "custom", "name": "patch"}, Definition("patch", is_free_form=True)),
        ({"type": "web_search_preview"}, Definition("web_search", is_hosted=True)),
        ({"googleSearch": {}}, Definition("google_search", is_hosted=True)),
        ({"type": "bash_20250124", "name": "bash"}, Definition("bash")),
    ],
)
def test_definitions(entry, definition):
    menu = read_menu([entry])

    assert (menu.definitions, menu.is_partial) == ((definition,), False)


def test_a_cut_tool_list_keeps_what_is_whole():
    text = json.dumps([{"name": name, "parameters": SCHEMA} for name in "abc"])

    menu = read_menu(text[: text.index("object", 60)])

    assert (menu.definitions, menu.is_partial) == ((Definition("a", schema=SCHEMA), Definition("b")), True)


def test_a_server_that_the_provider_lists_makes_a_menu_partial():
    assert read_menu([{"type": "mcp", "server_label": "crm"}]).is_partial


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        (
            {
                "prompt_tokens": 50,
                "completion_tokens": 900,
                "total_tokens": 950,
                "completion_tokens_details": {"reasoning_tokens": 300},
            },
            Usage(50, 900),
        ),
        (
            {
                "prompt_tokens": 50,
                "completion_tokens": 600,
                "total_tokens": 950,
                "completion_tokens_details": {"reasoning_tokens": 300},
            },
            Usage(50, 900),
        ),
        ({"promptTokenCount": 50, "candidatesTokenCount": 600, "thoughtsTokenCount": 300}, Usage(50, 900)),
        ({"input_tokens": 40, "output_tokens": 1, "cache_read_input_tokens": 10}, Usage(50, 1, 10)),
        ({"input_tokens": 50, "output_tokens": 1, "cache_read_input_tokens": 10, "total_tokens": 51}, Usage(50, 1, 10)),
        ({"inputTokens": 40, "outputTokens": 1, "cacheReadInputTokens": 10, "totalTokens": 51}, Usage(50, 1, 10)),
        ({"input_tokens": 50, "cached_input_tokens": 10}, Usage(50, None, 10)),
        (
            {"input_tokens": 0, "cache_creation_input_tokens": 50, "cache_creation": {"ephemeral_1h_input_tokens": 20}},
            Usage(50, None, None, 50, 20),
        ),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
    ],
)
def test_usage_has_one_meaning(reported, usage):
    assert read_usage(reported) == usage


def test_an_exchange_reads_both_bodies():
    request = {
        "model": "m",
        "instructions": "Be brief.",
        "previous_response_id": "r1",
        "input": [{"type": "additional_tools", "tools": [{"name": "late"}]}, {"role": "user", "content": "hi"}],
        "tools": [{"name": "find"}],
    }
    response = {"id": "r2", "model": "m-1", "output": SHAPES["responses"][:2], "usage": {"input_tokens": 5}}

    exchange = read_exchange(json.dumps(request), response)

    assert [(item.kind, item.content) for item in exchange.history] == [("system", "Be brief."), ("user", "hi")]
    assert [definition.name for definition in exchange.menu.definitions] == ["find", "late"]
    assert (exchange.model, exchange.response_id, exchange.previous_response_id) == ("m-1", "r2", "r1")
    assert (exchange.usage, exchange.output[0].tool) == (Usage(5), "find")


def test_a_body_without_tools_offered_none_unless_one_is_called():
    request = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}

    assert not read_exchange(request).menu.is_partial
    assert read_exchange(request, {"choices": [{"message": SHAPES["openai"][0]}]}).menu.is_partial
