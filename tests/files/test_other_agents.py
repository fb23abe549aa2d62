"""Each layout in which Gemini CLI, Copilot CLI and OpenCode write the samples' story."""

import copy
import sqlite3
from contextlib import closing
from json import dumps
from pathlib import Path

import pytest

from readings import SAMPLE_FOLDER, STORY, as_lines, documents, read, story
from traces import load

GEMINI_HEADER, *GEMINI_LINES = documents("gemini-cli.jsonl")
GEMINI_MESSAGES = list({line["id"]: line for line in GEMINI_LINES if "id" in line}.values())
*COPILOT, SHUTDOWN = documents("copilot-cli.jsonl")
[EXPORT] = documents("opencode.json")


def requests(*values):
    return [record for record in read(as_lines(*values)).records if record.kind == "request"]


def test_a_gemini_document_and_the_lines_that_resume_it_count_once(store):
    load(store, GEMINI_HEADER | {"messages": GEMINI_MESSAGES})
    assert story(store) == STORY
    summary = {"id": "summary", "timestamp": "2026-05-28T20:30:00Z", "type": "gemini", "content": "Got it."}
    edits = [
        {"$rewindTo": "turn-2"},
        {"$set": {"messages": [summary, *GEMINI_MESSAGES]}},
        {"$patch": {"removeIds": ["turn-1"]}},
    ]
    assert load(store, GEMINI_HEADER, *GEMINI_LINES, *edits).rejected == 0
    assert story(store) == STORY


def test_a_gemini_subagent_is_part_of_its_parents_conversation(store):
    parent = copy.deepcopy(GEMINI_MESSAGES[:3])
    parent[2]["toolCalls"][0]["agentId"] = "helper"
    load(store, GEMINI_HEADER | {"sessionId": "helper", "kind": "subagent"}, *GEMINI_MESSAGES[3:])
    load(store, GEMINI_HEADER, *parent)
    assert story(store) == STORY


def test_geminis_stream(store):
    events = [
        {"type": "init", "session_id": "s", "model": "gemini-2.5-flash"},
        {"type": "message", "role": "user", "content": "Cancel"},
    ]
    for call in (call for message in GEMINI_MESSAGES for call in message.get("toolCalls", ())):
        events.append(
            {"type": "tool_use", "tool_name": call["name"], "tool_id": call["id"], "parameters": call["args"]}
        )
        events.append({"type": "tool_result", "tool_id": call["id"], "status": call["status"], "output": "Answered"})
    events += [{"type": "message", "role": "assistant", "content": text, "delta": True} for text in ("Can", "celled")]
    events.append({"type": "result", "stats": {"total_tokens": 1240, "input_tokens": 1160, "output_tokens": 80}})
    load(store, *(event | {"timestamp": f"2026-05-28T20:26:{second:02}Z"} for second, event in enumerate(events)))
    assert story(store) == STORY
    assert store.sql("select text from messages where role = 'assistant'").rows() == [("Cancelled",)]


def test_a_copilot_session_gains_its_input_tokens_when_it_ends(store):
    load(store, *COPILOT)
    assert story(store)[1] == (4, None, 80, 1)
    load(store, *COPILOT, SHUTDOWN)
    assert story(store) == STORY
    assert store.sql("select distinct project, agent, model from tool_calls").rows() == [
        ("shop", "copilot-cli", "gpt-4o-mini")
    ]


def shutdown(count, tokens, name="again"):
    usage = {"inputTokens": tokens, "outputTokens": 20 * count}
    return SHUTDOWN | {
        "id": name,
        "data": {"modelMetrics": {"gpt-4o-mini": {"requests": {"count": count}, "usage": usage}}},
    }


@pytest.mark.parametrize("second", [shutdown(2, 700), shutdown(4, 1160)], ids=["starts again", "counts on"])
def test_a_resumed_copilot_session(second):
    found = requests(*COPILOT[:8], shutdown(2, 460, "first"), *COPILOT[8:], second)
    assert [sum(each.usage.input_tokens for each in half) for half in (found[:2], found[2:])] == [460, 700]


def test_a_copilot_run_that_was_killed_takes_no_share_of_the_next():
    found = requests(*COPILOT, shutdown(2, 700))
    assert [each.usage.input_tokens is None for each in found] == [True, True, False, False]


def test_copilot_requests_that_left_no_message_are_counted():
    found = requests(*COPILOT, shutdown(5, 5000))
    assert [sum(each.usage.input_tokens for each in found), [each.usage.output_tokens for each in found]] == [
        5000,
        [20] * 5,
    ]


def test_copilots_live_events_give_each_requests_own_tokens():
    usages = [SHUTDOWN | {"type": "assistant.usage", "data": {"model": "m", "inputTokens": n}} for n in (1, 2, 3, 4)]
    found = requests(*COPILOT[1:], *usages, {"type": "result", "sessionId": "live", "exitCode": 0})
    assert [(each.conversation_id, each.usage.input_tokens) for each in found] == [("live", n) for n in (1, 2, 3, 4)]


def test_copilots_first_format():
    [chat] = documents("conversations.jsonl")
    saved = {"sessionId": "early", "startTime": chat["time"], "chatMessages": chat["messages"], "timeline": []}
    [transcript] = read(as_lines(saved)).records
    assert (transcript.conversation_id, transcript.agent, len(transcript.steps)) == ("early", "copilot-cli", 8)


def version_2(message):
    info, content = message["info"], []
    for part in message["parts"]:
        if part["type"] == "tool":
            state = part["state"]
            ending = (
                {"error": {"message": state["error"]}}
                if "error" in state
                else {"content": [{"type": "text", "text": state["output"]}]}
            )
            times = {"created": state["time"]["start"], "completed": state["time"]["end"]}
            state = {"status": state["status"], "input": state["input"], **ending}
            content.append({"type": "tool", "id": part["callID"], "name": part["tool"], "state": state, "time": times})
        elif part["type"] == "text":
            content.append(part)
    said = {"text": content[0]["text"]} if info["role"] == "user" else {"content": content, "tokens": info["tokens"]}
    return {"id": info["id"], "type": info["role"], "time": info["time"], "model": {"id": "gpt-4o-mini"}, **said}


ANSWERS = EXPORT["messages"][1:]
OPENCODE = {
    "the server's list": [EXPORT["messages"]],
    "one message for the whole turn": [
        {"info": ANSWERS[0]["info"], "parts": [part for each in ANSWERS for part in each["parts"]]}
    ],
    "events": [
        {"type": "part", "timestamp": each["info"]["time"]["created"], "sessionID": part["sessionID"], "part": part}
        for each in ANSWERS
        for part in each["parts"]
    ],
    "version 2": [EXPORT | {"messages": list(map(version_2, EXPORT["messages"]))}],
}


@pytest.mark.parametrize("layout", OPENCODE)
def test_opencode(store, layout):
    assert load(store, *OPENCODE[layout]).rejected == 0
    assert story(store) == STORY


def test_opencodes_folder_of_records_and_its_export_count_once(store):
    Path("storage").mkdir()
    for record in (
        EXPORT["info"],
        *(record for each in EXPORT["messages"] for record in (each["info"], *each["parts"])),
    ):
        Path("storage", f"{record['id']}.json").write_text(dumps(record, indent=2))
    assert store.ingest("storage").skipped == {}
    assert story(store) == STORY
    store.ingest(SAMPLE_FOLDER / "opencode.json")
    assert story(store) == STORY


def test_an_opencode_subagent_is_part_of_its_parents_conversation(store):
    rest = [each | {"info": each["info"] | {"sessionID": "ses_helper"}} for each in EXPORT["messages"][3:]]
    load(store, {"info": EXPORT["info"] | {"id": "ses_helper", "parentID": EXPORT["info"]["id"]}, "messages": rest})
    load(store, EXPORT | {"messages": EXPORT["messages"][:3]})
    assert story(store) == STORY


def test_opencodes_database_is_read_while_it_is_open(store):
    with closing(sqlite3.connect("opencode.db", isolation_level=None)) as database:
        database.executescript("""
            pragma journal_mode = wal;
            create table session (id, parent_id, directory, version, time_created);
            create table message (id, session_id, time_created, data);
            create table part (id, message_id, session_id, data);
            insert into session values ('ses_sample-opencode', null, 'C:\\work\\shop', '1.4.0', 1);
        """)
        for messages in (EXPORT["messages"][:2], EXPORT["messages"][2:]):
            for info, parts in (each.values() for each in messages):
                database.execute(
                    "insert into message values (?, ?, 1, ?)", [info["id"], info["sessionID"], dumps(info)]
                )
                rows = [(part["id"], info["id"], info["sessionID"], dumps(part)) for part in parts]
                database.executemany("insert into part values (?, ?, ?, ?)", rows)
            store.ingest("opencode.db")
    assert story(store) == STORY
    assert store.sql("select distinct project from tool_calls").item() == "shop"


def test_another_database_is_refused():
    with closing(sqlite3.connect("other.db")) as database:
        database.execute("create table orders (id)")
    assert read("other.db").end.refusal == "it is a database, not a trace file"


@pytest.mark.parametrize(
    ("provider", "tokens", "output"),
    [
        ("openai", {"output": 30, "reasoning": 20}, 30),
        ("openai", {"output": 30, "reasoning": 20, "total": 130}, 30),
        ("openai", {"output": 30, "reasoning": 20, "total": 150}, 50),
        ("google", {"output": 30, "reasoning": 20}, 50),
    ],
)
def test_opencodes_reasoning_counts_once(provider, tokens, output):
    [request] = requests(
        ANSWERS[0]["info"] | {"providerID": provider, "tokens": {"input": 60, "cache": {"read": 40}} | tokens}
    )
    assert (request.usage.input_tokens, request.usage.output_tokens) == (100, output)
