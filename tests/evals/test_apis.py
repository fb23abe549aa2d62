"""Each API through its real SDK. Requests and scripted replies are held to that SDK's own types."""

import asyncio
import json
from pathlib import Path

import anthropic.types
import openai.types.chat
import openai.types.responses
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from scripted_model import calls, fails, says, scripted_model
from toolsift import ToolsiftError
from toolsift.evals.cases import read_cases
from toolsift.evals.menus import read_menus
from toolsift.evals.preparing import prepare
from toolsift.evals.scoring import score
from toolsift.evals.sending import Pace, send
from traces import tool, write_lines

TOOLS = [tool("orders.find", "Find an order.", ["id"], id="integer"), tool("search", "Search.", query="string")]
STEPS = [
    {
        "role": "assistant",
        "content": "Let me look.",
        "calls": [
            {"tool": "search", "arguments": {"query": "lamp"}, "result": "Order 7"},
            {"tool": "orders.find", "arguments": {"id": 6}},
        ],
    }
]


def response(item, status="completed", **more):
    details = {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, **details}
    return 200, {
        **{"id": "r", "object": "response", "created_at": 1, "model": "m", "status": status},
        **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], **more},
        "output": [{"type": "reasoning", "id": "rs", "summary": []}, item],
        "usage": usage | {"output_tokens_details": {"reasoning_tokens": 5}},
    }


def message(block, stop_reason):
    usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    return 200, head | {"content": [block], "stop_reason": stop_reason, "usage": usage}


CALL = {"type": "function_call", "call_id": "c", "name": "orders_find", "arguments": '{"id": 7}'}
TEXT = {"type": "output_text", "text": "No need.", "annotations": []}
USE = {"type": "tool_use", "id": "t", "name": "orders_find", "input": {"id": 7}}
# For each API: its path, the types of its request and reply, and a call, a text and a call that was cut.
APIS = {
    "chat": (
        "/v1/chat/completions",
        CompletionCreateParamsNonStreaming,
        openai.types.chat.ChatCompletion,
        [calls("orders_find", {"id": 7}), says("No need."), calls("orders_find", '{"id', "length")],
    ),
    "responses": (
        "/v1/responses",
        ResponseCreateParamsNonStreaming,
        openai.types.responses.Response,
        [
            response(CALL),
            response({"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [TEXT]}),
            response(CALL | {"arguments": '{"id'}, "incomplete", incomplete_details={"reason": "max_output_tokens"}),
        ],
    ),
    "messages": (
        "/v1/messages",
        MessageCreateParamsNonStreaming,
        anthropic.types.Message,
        [
            message(USE, "tool_use"),
            message({"type": "text", "text": "No need."}, "end_turn"),
            message(USE | {"input": {}}, "max_tokens"),
        ],
    ),
}


def job_for(*messages, tools=TOOLS, model="m", **options):
    cases = [
        {"id": each, "message": each, "tool": "orders.find", "steps": STEPS, "system": "Be brief."} for each in messages
    ]
    menus = read_menus([write_lines({"tools": tools})])
    return prepare(read_cases(write_lines(*cases)), menus, model=model, output=Path("run.jsonl"), **options)


def exhaust(value):
    """Pydantic checks the members of an Iterable only as they are read."""
    if not isinstance(value, str | int | float | None):
        for each in value.values() if isinstance(value, dict) else value:
            exhaust(each)


@pytest.mark.parametrize("api", APIS)
def test_an_api_takes_earlier_calls_and_its_answers_are_read(api):
    path, request_type, reply_type, replies = APIS[api]
    for _, body in replies:
        reply_type.model_validate(body)
    script = {name: [reply] for name, reply in zip(("call", "text", "cut"), replies, strict=True)}
    script |= {
        "page": [(200, "<html>Sign in</html>")],
        "busy": [fails(429), replies[0]],
        "bad": [fails(400, "Too odd")],
    }
    with scripted_model(script) as server:
        job = job_for(*script, api=api, base_url=server.url.removesuffix("/v1" * (api == "messages")))
        asyncio.run(send(job, "made-up-key", Pace(concurrency=1, retries=1)))
    result = score(job.path)
    assert result.cases["outcome"].to_list() == ["right", "wrong", "error", "error", "right", "error"]
    assert result.cases["problem"].gather([1, 5]).to_list() == ["It said: No need.", "HTTP 400: Too odd"]
    answer = result.run.predictions["call"]
    assert (answer.arguments, answer.input_tokens, answer.output_tokens) == ({"id": 7}, 100, 10)

    request = server.requests[0]
    assert request.pop("path") == path and request.pop("key").endswith("made-up-key")
    adapter = TypeAdapter(request_type)
    exhaust(adapter.validate_python(request))
    assert request.keys() <= request_type.__required_keys__ | request_type.__optional_keys__
    sent = json.dumps(request)
    assert all(text in sent for text in ("Be brief.", "Let me look.", "Order 7")) and "orders.find" not in sent
    assert sent.count("call00001") == sent.count("call00002") == 2  # Each call, and its result.
    assert request.get("store", False) is False


@pytest.mark.parametrize(
    ("model", "api", "host"),
    [("gpt-4.1", "chat", "openai"), ("gpt-5.5", "responses", "openai"), ("claude-haiku-4-5", "messages", "anthropic")],
)
def test_a_model_has_its_usual_api_and_a_server_of_ones_own_speaks_chat(model, api, host):
    setup = job_for("a", model=model).setup
    assert setup.api == api and f"api.{host}.com" in setup.base_url
    assert job_for("a", model=model, base_url="http://127.0.0.1:1/v1").setup.api == "chat"


MANY = [*TOOLS, *(tool(f"t{number}", "A tool.") for number in range(127))]


@pytest.mark.parametrize(
    ("model", "tools", "cause"),
    [
        ("gpt-4.1", MANY, "129 tools, of 128 allowed"),
        ("gpt-5.5", [*TOOLS, {"name": "x", "inputSchema": {"anyOf": [{}]}}], "x has anyOf at its top level"),
        ("claude-haiku-4-5", [*TOOLS, tool("x", "X.", **{"$top": "integer"})], r"x has a parameter '\$top'"),
        ("gpt-4", [*TOOLS, tool("x", "Long words. " * 4000)], "gpt-4 takes 8,192"),
    ],
)
def test_what_a_service_would_refuse_is_not_sent(model, tools, cause):
    with pytest.raises(ToolsiftError, match=cause):
        job_for("a", model=model, tools=tools)
    assert job_for("a", model="local", tools=tools, base_url="http://127.0.0.1:1/v1").pending
