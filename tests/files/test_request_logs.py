import json

import pytest

from traces import chat, load, tool

MESSAGES = chat("", "Find it", ("find", {"q": 1}, "hit"))["messages"]
REQUEST = {"model": "gpt-4o", "messages": MESSAGES[:1], "tools": [tool("find"), tool("idle")]}
COUNTS = {"prompt_tokens": 100, "completion_tokens": 20}
RESPONSE = {
    "id": "r",
    "object": "chat.completion",
    "model": "gpt-4o",
    "choices": [{"message": MESSAGES[1]}],
    "usage": COUNTS,
}
USE = {"type": "tool_use", "id": "t", "name": "find", "input": {"q": 1}}
ANTHROPIC = {
    "type": "message",
    "role": "assistant",
    "content": [USE],
    "usage": {"input_tokens": 100, "output_tokens": 20},
}
GEMINI_CALL = {"content": {"role": "model", "parts": [{"functionCall": {"name": "find", "args": {"q": 1}}}]}}


def requests(store, columns="input_tokens, output_tokens"):
    return store.sql(f"select {columns} from llm_requests order by conversation_id, request_index").rows()


def calls(store):
    return store.sql("select tool, arguments from tool_calls").rows()


@pytest.mark.parametrize(
    "lines",
    [
        [{"request": REQUEST, "response": RESPONSE}],
        [{"request_body": json.dumps(REQUEST), "response_body": json.dumps(RESPONSE)}],
        [{"request": {"url": "/v1/messages", "body": REQUEST}, "response": {"status_code": 200, "body": ANTHROPIC}}],
        [{"call_type": "acompletion", "messages": MESSAGES[:1], "model_parameters": REQUEST, "response": RESPONSE}],
        [{"modelId": "m", "input": {"inputBodyJson": REQUEST}, "output": {"outputBodyJson": ANTHROPIC}}],
        [REQUEST, RESPONSE],
        [REQUEST, ANTHROPIC],
        [{"request_id": 7, "request": REQUEST}, {"request_id": 7, "response": RESPONSE}],
    ],
    ids=["pair", "text", "http", "litellm", "bedrock", "bare", "bare anthropic", "two lines"],
)
def test_envelopes_of_one_exchange(store, lines):
    assert load(store, *lines).rejected == 0
    assert (requests(store), calls(store)) == ([(100, 20)], [("find", '{"q":1}')])
    assert store.unused()["tool"].to_list() == ["idle"]


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ({"url": "/v1/chat/completions", "body": REQUEST}, {"response": {"status_code": 200, "body": RESPONSE}}),
        ({"params": REQUEST}, {"result": {"type": "succeeded", "message": ANTHROPIC}}),
    ],
    ids=["openai", "anthropic"],
)
def test_a_batchs_input_and_output_are_one_request(store, asked, answered):
    load(store, {"custom_id": "job-1", **answered})
    load(store, {"custom_id": "job-1", **asked})
    assert (requests(store), calls(store)) == ([(100, 20)], [("find", '{"q":1}')])


def chat_chunk(**call):
    return {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, **call}]}}]}


STREAMS = {
    "chat": [
        chat_chunk(id="c", function={"name": "find", "arguments": '{"q"'}),
        chat_chunk(function={"arguments": ": 1}"}),
        {"choices": [], "usage": COUNTS},
    ],
    "responses": [
        {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "name": "find", "arguments": '{"q":1}'},
        },
        {"type": "response.completed", "response": {"output": [], "usage": ANTHROPIC["usage"]}},
    ],
    "anthropic": [
        {
            "type": "message_start",
            "message": ANTHROPIC | {"content": [], "usage": {"input_tokens": 100, "output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": USE | {"input": {}}},
        *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": part}} for part in ('{"q"', ": 1}")),
        {"type": "message_delta", "usage": {"output_tokens": 20}},
    ],
    "gemini": [{"candidates": [GEMINI_CALL]}, {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20}}],
}


@pytest.mark.parametrize("api", STREAMS)
def test_streams_as_chunks_and_as_events(store, api):
    events = "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in STREAMS[api]) + "data: [DONE]\n"
    load(
        store,
        *({"conversation": at, "request": REQUEST, "response": each} for at, each in enumerate([STREAMS[api], events])),
    )
    assert (requests(store), calls(store)) == ([(100, 20)] * 2, [("find", '{"q":1}')] * 2)


def test_output_includes_reasoning(store):
    openai = {"prompt_tokens": 5, "completion_tokens": 900, "completion_tokens_details": {"reasoning_tokens": 300}}
    gemini = {"promptTokenCount": 5, "candidatesTokenCount": 600, "thoughtsTokenCount": 300}
    load(
        store,
        {"conversation": "a", "request": REQUEST, "response": RESPONSE | {"usage": openai}},
        {
            "conversation": "b",
            "url": "/v1beta/models/gemini-2.5-flash:generateContent",
            "request": {"contents": [{"role": "user", "parts": [{"text": "Find it"}]}]},
            "response": {"candidates": [GEMINI_CALL], "usageMetadata": gemini},
        },
    )
    assert requests(store, "model, output_tokens") == [("gpt-4o", 900), ("gemini-2.5-flash", 900)]


def test_anthropic_input_includes_its_cache(store):
    counts = {"input_tokens": 500, "cache_read_input_tokens": 48_000, "cache_creation_input_tokens": 1500}
    load(store, {"request": REQUEST, "response": ANTHROPIC | {"usage": counts}})
    assert requests(store, "input_tokens, provider") == [(50_000, "anthropic")]


def test_requests_without_responses_give_each_call_once(store):
    messages = chat("", "Find it", ("find", {"q": 1}, "hit"), ("find", {"q": 2}, "hit"))["messages"]
    load(store, *({"conversation": "c", "request": REQUEST | {"messages": messages[:end]}} for end in (1, 3, 5)))
    assert requests(store, "input_tokens, estimated_input_tokens > 0") == [(None, True)] * 3
    assert len(calls(store)) == 2


def test_a_failed_request_has_no_time_and_repeats_no_call(store):
    answered = {"conversation": "c", "request": REQUEST, "response": RESPONSE | {"created": 1780000000}}
    load(store, answered, answered | {"request": REQUEST | {"messages": MESSAGES}, "response": {"error": "Overloaded"}})
    assert (len(requests(store)), len(calls(store))) == (2, 1)


def test_a_response_written_later_completes_its_request(store):
    load(store, REQUEST)
    load(store, REQUEST, RESPONSE)
    assert requests(store) == [(100, 20)]


def test_a_gateways_ids_for_single_requests_do_not_split_a_conversation(store):
    first = {"call_type": "completion", "startTime": 1780000000, "messages": MESSAGES[:1], "response": RESPONSE}
    second = first | {"startTime": 1780000005, "messages": MESSAGES, "response": {"choices": [], "usage": COUNTS}}
    load(store, first | {"trace_id": "x", "session_id": "x"}, second | {"trace_id": "y", "session_id": "y"})
    assert (len(calls(store)), len(set(requests(store, "conversation_id")))) == (1, 1)


def test_what_was_not_billed_costs_nothing(store):
    load(
        store,
        {"conversation": "a", "request": REQUEST, "response": {"error": {"message": "Rate limit"}}},
        {"conversation": "b", "request": REQUEST, "response": RESPONSE, "cache_hit": True},
        {
            "request": {"model": "text-embedding-3-small", "input": "text"},
            "response": {"object": "list", "usage": COUNTS},
        },
    )
    assert requests(store, "input_tokens, coalesce(cost_usd, 0)") == [(None, 0), (None, 0)]
