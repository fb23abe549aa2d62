"""Small logs as people write them by hand: short ids that repeat, and optional fields left out."""

import json

import pytest

from traces import chat, load, otlp, request_span, span, tool


def requests(store):
    return store.sql(
        "select conversation_id, count(*), sum(input_tokens) from llm_requests group by 1 order by 1"
    ).rows()


def calls(store, columns="conversation_id, tool"):
    return store.sql(f"select {columns} from tool_calls order by conversation_id, call_index").rows()


def rollout(name, *payloads, day=1, **header):
    lines = [("session_meta", {"id": name, **header}), *payloads]
    return [
        {"timestamp": f"2026-05-{day:02}T10:00:{second:02}Z", "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(lines)
    ]


def totals(tokens):
    return "event_msg", {"type": "token_count", "info": {"total_token_usage": {"input_tokens": tokens}}}


def asks(name):
    return "response_item", {"type": "function_call", "call_id": "call_1", "name": name, "arguments": "{}"}


def spawned_by(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}


def test_unrelated_codex_sessions_with_the_same_totals_and_call_ids_all_count(store):
    for name in "ab":
        load(store, *rollout(name, totals(800), totals(2000), asks("shell")))
    assert requests(store) == [("a", 3, 2000), ("b", 3, 2000)]
    assert calls(store) == [("a", "shell"), ("b", "shell")]


def test_a_codex_fork_is_known_by_its_parents_header_alone(store):
    load(store, *rollout("fork", ("session_meta", {"id": "s"}), totals(100), totals(150), day=2))
    load(store, *rollout("s", totals(100)))
    assert requests(store) == [("fork", 1, 50), ("s", 1, 100)]


@pytest.mark.parametrize("step", [1, -1])
def test_codex_subagents_join_their_session_at_any_depth_and_each_counts(store, step):
    files = [
        rollout("root", totals(70)),
        rollout("left", totals(30), source=spawned_by("root")),
        rollout("right", totals(30), source=spawned_by("root")),
        rollout("deep", asks("grep"), totals(30), source=spawned_by("left")),
    ]
    for lines in files[::step]:
        load(store, *lines)
    assert (requests(store), calls(store)) == ([("root", 4, 160)], [("root", "grep")])


def test_a_subagent_that_numbers_its_messages_and_calls_as_its_parent_does(store):
    def line(second, kind, block, **fields):
        message = {"id": "msg_1", "content": [block], "usage": {"input_tokens": 10}}
        return {
            "type": kind,
            "sessionId": "s",
            "timestamp": f"2026-05-01T10:00:0{second}Z",
            "message": message,
        } | fields

    def run(name, start, end, **fields):
        yield line(start, "assistant", {"type": "tool_use", "id": "t1", "name": name, "input": {}}, **fields)
        yield line(end, "user", {"type": "tool_result", "tool_use_id": "t1", "content": f"of {name}"}, **fields)

    load(store, *run("Task", 1, 4))
    load(store, *run("Grep", 2, 3, agentId="a1"))
    assert requests(store) == [("s", 2, 20)]
    assert calls(store, "tool, result") == [("Task", "of Task"), ("Grep", "of Grep")]


def test_a_subagent_that_replays_its_parents_message_adds_only_its_own(store):
    def line(name, tokens, **fields):
        message = {"id": name, "content": name, "usage": {"input_tokens": tokens}}
        return {"type": "assistant", "sessionId": "s", "message": message, **fields}

    load(store, line("msg_1", 100))
    load(store, line("msg_1", 100, agentId="a", uuid="copy"), line("msg_2", 50, agentId="a"))
    assert requests(store) == [("s", 2, 150)]


def test_a_request_sent_twice_to_a_server_with_one_response_id_is_paid_twice(store):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    answer = {"id": "chatcmpl-1", "choices": [], "usage": {"prompt_tokens": 10}}
    line = {"conversation": "c", "request": body, "response": answer}
    load(store, line | {"time": "2026-05-01T10:00:00Z"}, line | {"time": "2026-05-01T10:01:00Z"})
    assert requests(store) == [("c", 2, 20)]


def test_one_response_id_in_two_conversations_with_different_usage(store):
    def asked(trace, name):
        labels = {"gen_ai.response.id": "chatcmpl-mockresponse", "gen_ai.conversation.id": name}
        return request_span(1, trace=trace, tokens=trace * 10, extra=labels)

    load(store, otlp(asked(1, "a"), asked(2, "b")))
    assert requests(store) == [("a", 1, 10), ("b", 1, 20)]


def test_a_model_span_is_known_by_its_name_without_an_operation(store):
    attributes = {"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 25, "session.id": "c"}
    load(store, otlp(span(1, attributes, name="chat m"), span(2, attributes, name="embeddings m")))
    assert requests(store) == [("c", 1, 25)]


def test_an_atif_continuation_extends_its_session(store):
    def trajectory(*steps):
        return {"schema_version": "ATIF-v1.6", "session_id": "s", "steps": steps}

    def step(name, **fields):
        return {"source": "agent", "tool_calls": [{"tool_call_id": "1", "function_name": name}], **fields}

    load(store, trajectory(step("first", is_copied_context=True), step("second")))
    load(store, trajectory(step("first")))
    assert calls(store) == [("s", "first"), ("s", "second")]


def test_tokens_on_flat_lines_count_once_for_calls_made_together(store):
    line = {"conversation": "c", "arguments": {}, "model": "gpt-4o"}
    load(
        store,
        line | {"tool": "a", "input_tokens": 100},
        line | {"tool": "b", "input_tokens": 100},
        line | {"tool": "c", "usage": {"prompt_tokens": 150}},
        {"conversation": "no model", "tool": "d", "arguments": {}, "input_tokens": 7},
    )
    assert requests(store) == [("c", 2, 250)]
    assert calls(store, "request_index") == [(0,), (0,), (1,), (None,)]


def test_phoenix_pages_and_data_frames(store):
    ids = {"trace_id": "ab" * 16, "span_id": "cd" * 8}
    labels = {"tool.name": "get", "session.id": "c"}
    page = {"data": [{"name": "x", "context": ids, "span_kind": "TOOL", "attributes": labels}], "next_cursor": None}
    row = {
        "name": "x",
        "span_kind": "LLM",
        "context.trace_id": ids["trace_id"],
        "context.span_id": "ef" * 8,
        "attributes.tool.name": None,
        "attributes.llm.token_count.prompt": 40.0,
        "attributes.llm.tools": [{"tool.json_schema": json.dumps(tool(name))} for name in ("get", "idle")],
    }
    load(store, page, [row])
    assert (requests(store), calls(store)) == ([("c", 1, 40)], [("c", "get")])
    assert store.unused()["tool"].to_list() == ["idle"]


def test_blank_columns_of_a_langfuse_export_are_unknown(store):
    row = {"id": "o", "trace_id": "t", "type": "TOOL", "name": "get", "start_time": "2026-05-01 10:00:00.000000"}
    load(store, row | {"input": "", "output": ""})
    assert calls(store, "arguments, result") == [(None, None)]


def test_headers_written_as_pairs_are_masked(store):
    headers = [["Authorization", "Bearer hunter2pass"], ["authorization", "pending review"], ["X-Api-Key", "hunter2"]]
    load(store, chat("c", ("fetch", {"headers": headers}, "ok")))
    [(arguments,)] = calls(store, "arguments")
    assert json.loads(arguments)["headers"] == [["Authorization", "[masked]"], headers[1], ["X-Api-Key", "[masked]"]]
