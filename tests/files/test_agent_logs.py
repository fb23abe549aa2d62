"""Claude Code transcripts, Codex rollouts, ATIF trajectories and MCP logs."""

import json
from datetime import date

import pytest

from readings import read
from traces import load, write_lines


def usage(store):
    return store.sql("select count(*), sum(input_tokens), sum(output_tokens) from llm_requests").row(0)


def calls(store, columns="tool"):
    return store.sql(f"select {columns} from tool_calls order by conversation_id, call_index").rows()


def tokens_by_day(store):
    return store.sql("select started_at::date, sum(input_tokens) from llm_requests group by 1 order by 1").rows()


def claude(role, content, *, session="s", at="2026-05-01T10:00:00Z", line=None, **message):
    message = {"role": role, "content": content, **message}
    return {"type": role, "sessionId": session, "timestamp": at, "message": message, **(line or {})}


def says(message_id, *tools, tokens=100, output=10, **options):
    blocks = [{"type": "tool_use", "id": f"{message_id}-{name}", "name": name, "input": {}} for name in tools]
    counts = {"input_tokens": tokens, "output_tokens": output}
    return claude("assistant", blocks or "Done", id=message_id, model="claude-haiku-4-5", usage=counts, **options)


def test_claude_lines_of_one_message_are_one_request(store):
    load(store, says("m", output=4), says("m", "Read", output=4), says("m", "Grep", output=120))
    assert (usage(store), calls(store)) == ((1, 100, 120), [("Read",), ("Grep",)])


def test_claude_fork_counts_the_replay_once_on_its_first_date(store):
    fork = {"session": "fork", "at": "2026-05-02T10:00:00Z"}
    load(store, says("m1", "Read", **fork), says("m2", "Edit", tokens=50, **fork))
    load(store, says("m1", "Read"))
    assert tokens_by_day(store) == [(date(2026, 5, 1), 100), (date(2026, 5, 2), 50)]
    assert calls(store, "conversation_id, tool") == [("fork", "Edit"), ("s", "Read")]


def test_claude_subagent_is_a_thread_of_its_session(store):
    load(store, says("m1", "Task"))
    load(store, says("m2", "Grep", at="2026-05-01T10:00:05Z", line={"agentId": "a1", "isSidechain": True}))
    assert calls(store, "conversation_id, tool, thread_index") == [("s", "Task", 0), ("s", "Grep", 1)]


def test_claude_early_subagents_are_told_apart_by_their_chains():
    links = [("a", None), ("b", None), ("a2", "a")]
    lines = [says(own, line={"isSidechain": True, "uuid": own, "parentUuid": parent}) for own, parent in links]
    assert [record.thread for record in read(write_lines(*lines)).records] == ["a", "b", "a"]


def test_claude_own_messages_are_no_requests_or_user_turns():
    reading = read(
        write_lines(
            {"type": "summary", "summary": "Tidying", "leafUuid": "u"},
            {"type": "a-later-kind", "sessionId": "s"},
            claude("assistant", "API Error", model="<synthetic>"),
            claude("user", "Caveat", line={"isMeta": True}),
            claude("user", "<command-name>/clear</command-name>"),
            claude("user", "No, the other file"),
        )
    )
    assert ([record.items[0].kind for record in reading.records], reading.rejects) == (["system", "system", "user"], [])


def test_claude_deferred_tools_are_a_partial_menu(store):
    change = {"type": "deferred_tools_delta", "addedNames": ["mcp__mail__send"], "removedNames": []}
    load(store, {"type": "attachment", "sessionId": "s", "attachment": change}, says("m", "Read"))
    assert store.sql("select is_menu_partial from llm_requests").rows() == [(True,)]
    assert store.sql("select rule from findings").rows() == []


def test_claude_stream_output_names_every_tool(store):
    start = {"type": "system", "subtype": "init", "session_id": "s", "tools": ["Read", "Write"]}
    end = {"type": "result", "subtype": "success", "session_id": "s", "result": "Done", "usage": {"input_tokens": 100}}
    report = load(store, start, {"type": "assistant", "session_id": "s", "message": says("m", "Read")["message"]}, end)
    assert (report.rejected, usage(store), store.unused()["tool"].to_list()) == (0, (1, 100, 10), ["Write"])


def rollout(*lines, day=1):
    return [{"timestamp": f"2026-05-0{day}T10:00:00Z", "type": kind, "payload": payload} for kind, payload in lines]


def header(session, **fields):
    return "session_meta", {"id": session, **fields}


def totals(total, last=None):
    info = {"total_token_usage": {"input_tokens": total}} | (
        {"last_token_usage": {"input_tokens": last}} if last else {}
    )
    return "event_msg", {"type": "token_count", "info": info}


def asks(call_id, arguments="{}"):
    return "response_item", {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": call_id}


def gets(call_id, output="fine"):
    return "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


@pytest.mark.parametrize("lasts", [(None,) * 4, (800, 800, 800, 1200)])
def test_codex_running_totals(store, lasts):
    load(store, *rollout(header("s"), *map(totals, (800, 800, 800, 2000), lasts)))
    assert usage(store)[:2] == (2, 2000)


def test_codex_count_may_come_before_or_after_the_results(store):
    load(
        store,
        *rollout(header("s"), asks("a"), asks("b"), totals(10), gets("a"), gets("b"), asks("c"), gets("c"), totals(30)),
    )
    assert calls(store, "request_index, result") == [(0, "fine"), (0, "fine"), (1, "fine")]
    assert usage(store)[:2] == (2, 30)


@pytest.mark.parametrize("embeds_parent", [True, False])
def test_codex_fork_counts_the_replay_once_on_its_first_date(store, embeds_parent):
    first_turn = [asks("a"), totals(100, 100), gets("a")]
    headers = [header("fork", forked_from_id="s"), *[header("s")] * embeds_parent]
    load(store, *rollout(*headers, *first_turn, asks("b"), totals(150, 50), day=2))
    load(store, *rollout(header("s"), *first_turn))
    assert tokens_by_day(store) == [(date(2026, 5, 1), 100), (date(2026, 5, 2), 50)]
    assert calls(store, "conversation_id, call_id") == [("fork", "b"), ("s", "a")]


def test_codex_sessions_that_start_alike_are_both_counted(store):
    load(store, *rollout(header("s"), totals(100), header("t"), totals(100)))
    assert usage(store)[:2] == (2, 200)


def test_codex_subagent_is_a_thread_and_its_inherited_tokens_are_not_its_own(store):
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}
    load(store, *rollout(header("s"), asks("a"), totals(100, 100)))
    load(store, *rollout(header("sub", source=spawn), header("s"), totals(100, 100), asks("b"), totals(130, 30), day=2))
    assert (usage(store)[:2], calls(store, "conversation_id, thread_index")) == ((2, 130), [("s", 0), ("s", 1)])


def test_codex_request_read_unfinished_is_completed_later(store):
    lines = rollout(header("s"), asks("a"), asks("b"), totals(100), gets("a"), gets("b"))
    load(store, *lines[:2])
    load(store, *lines)
    assert (usage(store)[:2], calls(store, "call_id")) == ((1, 100), [("a",), ("b",)])


def test_codex_hosted_search_failed_commands_and_redacted_text(store):
    search = "response_item", {"type": "web_search_call", "status": "completed"}
    failed = gets("a", "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\n")
    hidden = [asks("b", "[REDACTED_ARGUMENTS len=9 sha=1f]"), gets("b", "[REDACTED_OUTPUT len=9 sha=2e]")]
    load(store, *rollout(header("s"), search, search, asks("a"), failed, *hidden))
    assert calls(store, "tool, arguments, result is null, outcome = 'error'") == [
        ("web_search", None, True, False),
        ("web_search", None, True, False),
        ("shell", "{}", False, True),
        ("shell", None, True, False),
    ]


def test_codex_early_rollouts_have_no_envelope(store):
    start = {"id": "s", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    assert load(store, start, {"record_type": "state"}, asks("a")[1], gets("a")[1]).rejected == 0
    assert calls(store, "conversation_id, tool, result") == [("s", "shell", "fine")]


def test_atif_counts_subagents_and_not_copied_steps(store):
    def step(name, **fields):
        call = {"tool_call_id": "1", "function_name": name, "arguments": {}}
        return {
            "source": "agent",
            "message": "",
            "tool_calls": [call],
            "observation": {"results": [{"content": name}]},
            **fields,
        }

    metrics = {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 5}
    steps = [step("copied", is_copied_context=True), step("own", metrics=metrics), step("scripted", llm_call_count=0)]
    subagent = {"trajectory_id": "t", "agent": {"name": "searcher"}, "steps": [step("delegated", metrics=metrics)]}
    trajectory = {"schema_version": "ATIF-v1.7", "agent": {"name": "main"}, "steps": steps}
    load(store, trajectory | {"subagent_trajectories": [subagent]})
    assert calls(store, "tool, result, agent") == [
        ("own", "own", "main"),
        ("scripted", "scripted", "main"),
        ("delegated", "delegated", "searcher"),
    ]
    assert usage(store) == (2, 200, 10)


def rpc(number, **fields):
    return {"jsonrpc": "2.0", "id": number, **fields}


def rpc_call(number, name):
    return rpc(number, method="tools/call", params={"name": name})


def rpc_text(number, text):
    return rpc(number, result={"content": [{"type": "text", "text": text}]})


def test_mcp_answers_find_their_calls(store):
    load(
        store,
        rpc(0, method="initialize"),
        rpc(0, result={"serverInfo": {"name": "shop"}}),
        *(rpc_call(number, name) for number, name in enumerate(["slow", "missing", "unanswered"], 1)),
        rpc(2, error={"code": -32602, "message": "Unknown tool"}),
        rpc(1, method="elicitation/create"),  # The server numbers its own requests.
        rpc(1, result={"action": "accept"}),
        rpc_text(1, "done"),
    )
    assert calls(store, "tool, server, result, outcome = 'error'") == [
        ("slow", "shop", "done", False),
        ("missing", "shop", "Unknown tool", True),
        ("unanswered", "shop", None, False),
    ]


def test_mcp_identical_calls_are_separate_and_a_grown_log_completes_its_last(store):
    lines = [rpc_call(1, "poll"), rpc_text(1, "wait"), rpc_call(1, "poll"), rpc_text(1, "ready")]
    load(store, *lines[:3])
    load(store, *lines)
    assert calls(store, "result, call_index") == [("wait", 0), ("ready", 1)]


def test_mcp_pages_of_tools_are_one_catalog():
    pages = [{"tools": [{"name": "a"}], "nextCursor": "2"}, {"tools": [{"name": "b"}]}]
    messages = [rpc(1, method="tools/list"), rpc(1, result=pages[0])]
    messages += [rpc(2, method="tools/list", params={"cursor": "2"}), rpc(2, result=pages[1])]
    lines = [{"ts": 1780000000 + at, "server": "shop", "message": message} for at, message in enumerate(messages)]
    [catalog] = read(write_lines(*lines)).records
    assert (catalog.server, len(catalog.menu.definitions), catalog.menu.is_partial) == ("shop", 2, False)


def test_mcp_log_of_claude_desktop(store):
    report = load(
        store,
        "2026-05-01T10:00:00.000Z [shop] [info] Server started and connected successfully",
        f"2026-05-01T10:00:01.000Z [shop] [info] Message from client: {json.dumps(rpc_call(1, 'find'))}",
        f"2026-05-01T10:00:01.250Z [shop] [info] Message from server: {json.dumps(rpc_text(1, 'hit'))}"
        " { metadata: undefined }",
    )
    assert (report.rejected, calls(store, "tool, server, result, duration_ms")) == (0, [("find", "shop", "hit", 250)])
