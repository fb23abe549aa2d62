"""Flat logs of calls, chat conversations and catalogs."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import toolsift
from readings import read
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.fields import SPELLINGS
from toolsift_ingest.read.options import ReadOptions
from traces import chat, load, tool, write_lines


def rows(store, columns):
    return store.sql(f"select {columns} from tool_calls order by conversation_id, call_index").rows()


@pytest.mark.parametrize(
    "line",
    [
        {"conversation": "c", "tool": "find", "arguments": {"q": 1}, "result": "hit", "time": "2026-03-14T09:30:00Z"},
        {"SessionID": "c", "Tool Name": " find ", "ARGS": '{"q": 1}', "Output": "hit", "@timestamp": 1773480600000},
        {"type": "call", "sessionId": "c", "name": "find", "input": {"q": 1}, "response": "hit", "ts": 1773480600},
        {"trace_id": "c", "tool": {"name": "find", "input": {"q": 1}, "output": "hit"}, "created": "14 Mar 2026 9:30"},
        {
            "meta": {"thread_id": "c"},
            "function": {"name": "find", "arguments": {"q": 1}},
            "result": "hit",
            "at": 1773480600,
        },
    ],
)
def test_common_spellings_need_no_settings(store, line):
    load(store, line)
    assert rows(store, "conversation_id, tool, arguments, result, started_at") == [
        ("c", "find", '{"q":1}', "hit", datetime(2026, 3, 14, 9, 30))
    ]


@pytest.mark.parametrize(
    ("fields", "is_error"),
    [
        ({"error": "no such order"}, True),
        ({"error": {"code": 7}}, True),
        ({"isError": "TRUE"}, True),
        ({"status": "Failed"}, True),
        ({"status_code": 503}, True),
        ({"success": 0}, True),
        ({"error": None, "status": "OK"}, False),
        ({"error": "", "status_code": "200"}, False),
        ({"error": "false"}, False),
    ],
)
def test_ways_to_say_that_a_call_failed(fields, is_error):
    [call] = read(write_lines({"tool": "find", "result": "text", **fields})).records
    assert call.items[1].is_error is is_error


def test_settings_map_the_other_fields():
    Path("toolsift.toml").write_text(
        '[fields]\ntool = "event.op"\narguments = "event.sent.0"\nconversation = "ticket"\n'
    )
    with toolsift.open("mapped.duckdb") as store:
        load(store, {"ticket": 7, "session": "other", "name": "logger", "event": {"op": "find", "sent": [{"q": 1}]}})
        assert rows(store, "conversation_id, tool, arguments") == [("7", "find", '{"q":1}')]


def test_an_unknown_field_name_is_an_error():
    with pytest.raises(ToolsiftError, match=r"no field called 'tool_nme'.*tool, arguments"):
        ReadOptions(fields={"tool_nme": "op"})


def test_the_manual_lists_every_field():
    manual = (Path(__file__).parents[2] / "docs/sources.md").read_text(encoding="utf-8")
    assert [field for field in SPELLINGS if f"| `{field}` |" not in manual] == []


def test_identical_lines_are_separate_calls_unless_they_have_an_id(store):
    plain = {"conversation": "a", "tool": "poll", "arguments": {}, "result": "wait"}
    numbered = plain | {"conversation": "b", "call_id": "1"}
    load(store, plain, plain, numbered, numbered)
    load(store, plain, plain, plain)  # A later copy of the log, one line longer.
    assert rows(store, "conversation_id") == [("a",), ("a",), ("a",), ("b",)]


@pytest.mark.parametrize(
    "line",
    [
        {"conversation": "c", "call_index": 0, "tool": "find", "failed": False, "cause": None, "why": "fine"},
        {"name": "app.server", "msg": "Listening on %s", "args": [80], "created": 1773480600},
        {"type": "call", "sessionId": "c", "op": "find"},
    ],
    ids=["labels", "python logging", "unknown spelling"],
)
def test_a_look_alike_is_refused_and_not_misread(line):
    assert "[fields]" in read(write_lines(line)).end.refusal


def test_a_call_whose_values_look_like_another_format_is_a_call(store):
    answer = {"jsonrpc": "2.0", "id": 1, "result": {"content": []}}
    load(store, {"tool_name": "ask", "input": {"messages": []}}, {"tool": "relay", "result": answer})
    assert sorted(rows(store, "tool")) == [("ask",), ("relay",)]


def test_options_fill_only_what_is_missing(store):
    named = {"conversation": "a", "tool": "t", "agent": "own", "time": "2026-01-01"}
    load(store, named, chat("b", ("t", {}, "ok")), agent="given", at="2026-02-02")
    assert rows(store, "agent, started_at") == [("own", datetime(2026, 1, 1)), ("given", datetime(2026, 2, 2))]


def test_one_call_id_for_two_calls_pairs_results_by_order(store):
    first, second = (chat("c", (name, {}, f"from {name}"))["messages"] for name in "ab")
    load(store, {"id": "c", "messages": first + second})
    assert rows(store, "call_id, tool, result") == [("call_0", "a", "from a"), ("call_0", "b", "from b")]


def test_exports_that_both_number_from_one_stay_apart(store):
    load(store, chat(1, "hello", ("a", {}, "x")))
    load(store, chat(1, "goodbye", ("b", {}, "y")))
    assert store.sql("select count(*), count(distinct conversation_id) from tool_calls").row(0) == (2, 2)


def test_anthropic_messages_with_their_own_times_and_usage(store):
    use = {"type": "tool_use", "id": "t", "name": "find", "input": {"q": 1}}
    messages = [
        {"role": "User ", "content": "Find it"},
        {
            "role": "assistant",
            "content": [use],
            "timestamp": "2026-03-14",
            "usage": {"input_tokens": 9, "output_tokens": 2},
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}]},
    ]
    load(store, {"id": "c", "system": "Be brief", "model": "m", "agent": "a", "error": None, "messages": messages})
    assert rows(store, "conversation_id, tool, outcome, agent, model, started_at") == [
        ("c", "find", "error", "a", "m", datetime(2026, 3, 14))
    ]
    assert store.sql("select input_tokens, output_tokens from llm_requests").rows() == [(9, 2)]


def test_parallel_responses_items_are_one_request(store):
    calls = [{"type": "function_call", "call_id": name, "name": name, "arguments": "{}"} for name in "ab"]
    results = [{"type": "function_call_output", "call_id": name, "output": name} for name in "ba"]
    load(store, {"id": "c", "messages": [{"role": "user", "content": "Go"}, *calls, *results]})
    assert rows(store, "tool, result, request_index") == [("a", "a", 0), ("b", "b", 0)]


def test_an_unknown_role_is_reported():
    reading = read(write_lines({"id": "c", "messages": [{"role": "bot", "content": "Hello"}]}))
    assert (len(reading.records), "role" in reading.rejects[0].cause) == (1, True)


def test_each_array_of_messages_is_a_conversation(store):
    load(store, *(chat("", "Go", (name, {}, "x"))["messages"] for name in "ab"))
    assert store.sql("select count(*), count(distinct conversation_id) from tool_calls").row(0) == (2, 2)


def test_messages_one_a_line_may_grow(store):
    messages = chat("", "Go", ("a", {}, "x"), ("b", {}, "y"))["messages"]
    load(store, *messages[:3])
    load(store, *messages)
    assert rows(store, "tool, call_index") == [("a", 0), ("b", 1)]


def mcp_tool(name):
    return {"name": name, "inputSchema": {"type": "object"}}


@pytest.mark.parametrize(
    "documents",
    [
        [{"tools": [mcp_tool("a"), mcp_tool("web_search")]}],
        [{"jsonrpc": "2.0", "id": 1, "result": {"tools": [mcp_tool("a"), mcp_tool("web_search")]}}],
        [{"tools": [mcp_tool("a")], "nextCursor": "2"}, {"tools": [mcp_tool("web_search")]}],
        [[tool("a"), {"type": "web_search_preview"}]],
        [[{"name": "a", "input_schema": {}}, {"type": "web_search_20250305", "name": "web_search"}]],
        [tool("a")["function"], tool("web_search")["function"]],
    ],
)
def test_shapes_of_one_catalog(documents):
    [catalog] = read(write_lines(*documents), server="given").records
    assert [definition.name for definition in catalog.menu.definitions] == ["a", "web_search"]
    assert (catalog.server, catalog.menu.is_partial) == ("given", False)


def test_a_catalog_for_each_server():
    listings = [{"server": "x", "tools": [mcp_tool("a")]}, {"name": "y", "tools": [mcp_tool("a")], "nextCursor": "2"}]
    for data in (write_lines(*listings), json.dumps({"servers": listings}).encode()):
        assert [(each.server, each.menu.is_partial) for each in read(data).records] == [("x", False), ("y", True)]
