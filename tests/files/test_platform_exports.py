"""Each layout in which LangSmith, Braintrust, ClickHouse, Inspect and AgentCore write the samples' story."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard

from readings import SAMPLE_FOLDER, STORY, as_lines, contents, documents, read, story
from traces import load

RUNS, ROWS, SPANS = map(documents, ("langsmith.jsonl", "braintrust.jsonl", "clickhouse.jsonl"))
[LOG] = documents("inspect.json")
[SAMPLE] = LOG["samples"]
HEADER = {key: value for key, value in LOG.items() if key != "samples"}


def without(document, *keys):
    return {key: value for key, value in document.items() if key not in keys}


def as_texts(document):
    return {key: json.dumps(value) if isinstance(value, dict | list) else value for key, value in document.items()}


def post(run):
    return without(run, "end_time", "outputs", "error", "prompt_tokens", "completion_tokens")


def patch(run):
    return without(run, "name", "run_type", "start_time", "inputs", "extra")


def assert_same(sample, *values):
    reading = read(as_lines(*values))
    assert (sorted(map(str, contents(reading))), reading.rejects) == (
        sorted(map(str, contents(read(SAMPLE_FOLDER / sample)))),
        [],
    )


LANGSMITH = {
    "a page": [{"runs": RUNS, "cursors": {"next": None}}],
    "a tree": [RUNS[0] | {"child_runs": [without(run, "trace_id", "parent_run_id") for run in RUNS[1:]]}],
    "a bulk export": list(map(as_texts, RUNS)),
    "batches": [{"post": list(map(post, RUNS))}, {"patch": list(map(patch, RUNS))}],
    "batches with no trace ids": [{"post": [without(run, "trace_id") for run in RUNS]}],
    "operations, ends first": [{"operation": "patch"} | patch(run) for run in RUNS]
    + [{"operation": "post"} | post(run) for run in RUNS],
    "the command line's": [without(run, "id") | {"run_id": run["id"]} for run in RUNS],
    "the newest API's": [
        {
            "items": [
                without(run, "parent_run_id")
                | {"run_type": run["run_type"].upper(), "parent_run_ids": [run["parent_run_id"]] * (run is not RUNS[0])}
                for run in RUNS
            ]
        }
    ],
}


@pytest.mark.parametrize("layout", LANGSMITH)
def test_langsmith(layout):
    assert_same("langsmith.jsonl", *LANGSMITH[layout])


def test_the_halves_of_langsmith_runs_may_be_in_different_files(store):
    load(store, {"patch": list(map(patch, RUNS))})
    load(store, {"post": list(map(post, RUNS))})
    assert story(store) == STORY


@pytest.mark.parametrize(
    "fields",
    [{"extra": {"tool_call_id": "c"}}, {"inputs": {"type": "tool_call", "id": "c", "args": {"order_id": "A-1042"}}}],
)
def test_a_langsmith_tool_run_keeps_its_call_id(fields):
    [call] = read(as_lines(RUNS[2] | fields)).records
    assert (call.items[0].call_id, call.items[0].content) == ("c", {"order_id": "A-1042"})


def test_a_langsmith_tool_that_pauses_for_approval_has_not_failed():
    [call] = read(
        as_lines(RUNS[2] | {"error": "GraphInterrupt(('Approve?',))Traceback (most recent call last)"})
    ).records
    assert [item.kind for item in call.items] == ["call"]


BRAINTRUST = {
    "a query": [{"data": ROWS, "schema": {}}],
    "a fetch": [{"events": ROWS, "cursor": "next"}],
    "a table": list(map(as_texts, ROWS)),
    "what an SDK sends": [
        {"rows": [without(row, "output", "error") | {"_is_merge": False, "metrics": {}} for row in ROWS]},
        {
            "rows": [
                {key: row[key] for key in ("id", "output", "error", "metrics")} | {"_is_merge": True} for row in ROWS
            ]
        },
    ],
}


@pytest.mark.parametrize("layout", BRAINTRUST)
def test_braintrust(layout):
    assert_same("braintrust.jsonl", *BRAINTRUST[layout])


def test_a_braintrust_judge_is_not_the_agent():
    judge = ROWS[1] | {"span_attributes": {"type": "llm", "purpose": "scorer"}}
    assert [record.agent for record in read(as_lines(ROWS[1], judge)).records] == [None, "scorer"]


def nested(attributes):
    tree = {}
    for key, value in attributes.items():
        *parents, name = key.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = value
    return tree


COLUMNS = [{"name": name, "type": "String"} for name in SPANS[0]]
CLICKHOUSE = {
    "JSON": [{"meta": COLUMNS, "data": SPANS, "rows": len(SPANS)}],
    "JSONCompact": [{"meta": COLUMNS, "data": [list(span.values()) for span in SPANS]}],
    "maps as text": [span | {"SpanAttributes": repr(span["SpanAttributes"])} for span in SPANS],
    "a JSON column": [span | {"SpanAttributes": nested(span["SpanAttributes"])} for span in SPANS],
}


@pytest.mark.parametrize("layout", CLICKHOUSE)
def test_clickhouse(layout):
    assert_same("clickhouse.jsonl", *CLICKHOUSE[layout])


@pytest.mark.parametrize(
    "events",
    [
        {"Events.Name": ["exception"], "Events.Attributes": [{"exception.message": "No such order"}]},
        {"Events": [{"Name": "exception", "Attributes": {"exception.message": "No such order"}}]},
    ],
)
def test_clickhouse_events_and_sampling(events):
    span = SPANS[1] | events | {"TraceState": "ot=th:8"}
    span["SpanAttributes"] = without(span["SpanAttributes"], "gen_ai.tool.call.result")
    [call] = read(as_lines(span)).records
    assert (call.items[1].content, call.is_sampled) == ("No such order", True)


def eval_file(files, *, is_zstd=False):
    """`zipfile` cannot write zstd, so the members are stored and then marked as such."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_STORED if is_zstd else zipfile.ZIP_DEFLATED) as folder:
        for name, value in files.items():
            data = json.dumps(value, indent=1).encode()
            folder.writestr(name, zstandard.compress(data) if is_zstd else data)
            if is_zstd:
                member = folder.getinfo(name)
                member.compress_type, member.file_size, member.CRC = 93, len(data), zlib.crc32(data)
                archive.getbuffer()[member.header_offset + 8 : member.header_offset + 10] = struct.pack("<H", 93)
    return archive.getvalue()


@pytest.mark.parametrize("is_zstd", [False, True])
@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_an_eval_file_gives_what_its_json_log_gives(header, is_zstd):
    files = {"samples/1_epoch_1.json": SAMPLE, "summaries.json": [{"id": 1}], header: HEADER}
    reading = read(eval_file(files, is_zstd=is_zstd))
    assert (contents(reading), reading.end.format) == (contents(read(as_lines(LOG))), "Inspect log")


def test_inspect_messages_may_be_pooled():
    pooled = [
        event | {"input": [], "input_refs": [[0, len(event["input"])]]} if "input" in event else event
        for event in SAMPLE["events"]
    ]
    assert_same("inspect.json", HEADER, SAMPLE | {"events": pooled, "events_data": {"messages": SAMPLE["messages"]}})


def test_an_inspect_sample_with_no_events_is_read_from_its_messages(store):
    load(store, HEADER | {"samples": [SAMPLE | {"events": []}]})
    assert story(store) == STORY
    assert store.sql("select is_success, score from conversations").rows() == [(True, 1)]


def test_inspect_graders_subagents_and_cache_hits():
    asked = SAMPLE["events"][0]
    events = [
        {"event": "span_begin", "id": "helper", "type": "tool"},
        asked | {"span_id": "helper", "cache": "read"},
        {"event": "span_begin", "id": "grading", "type": "scorers"},
        asked | {"span_id": "grading"},
    ]
    requests = [each for each in read(as_lines(HEADER, SAMPLE | {"events": events})).records if each.kind == "request"]
    assert [(each.agent, each.thread, each.usage.input_tokens) for each in requests] == [
        ("shop", "helper", None),
        ("scorer", None, 200),
    ]


def test_an_inspect_log_with_no_samples_says_so():
    assert "holds no samples" in read(as_lines(HEADER)).end.refusal


def test_agentcore_content_fills_its_spans(store):
    ids = {"traceId": "6" * 32, "attributes": {"session.id": "s"}}
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find", "gen_ai.tool.call.id": "tooluse_1"}
    use = json.dumps([{"toolUse": {"toolUseId": "tooluse_1", "name": "find", "input": {"q": 1}}}])
    asked = {"input": {"messages": [{"role": "user", "content": {"content": '[{"text": "Find it"}]'}}]}}
    asked["output"] = {"messages": [{"role": "assistant", "content": {"message": use}}]}
    answer = {
        "output": {"messages": [{"role": "assistant", "content": {"message": '[{"text": "hit"}]', "id": "tooluse_1"}}]}
    }
    records = [
        ids
        | {
            "spanId": "a" * 16,
            "name": "chat",
            "startTimeUnixNano": 1780000000 * 10**9,
            "attributes": {"gen_ai.operation.name": "chat"},
        },
        ids | {"spanId": "a" * 16, "timeUnixNano": 1780000001 * 10**9, "body": asked},
        ids | {"spanId": "b" * 16, "name": "execute_tool", "startTimeUnixNano": 1780000002 * 10**9, "attributes": call},
        ids | {"spanId": "b" * 16, "timeUnixNano": 1780000003 * 10**9, "body": answer},
    ]
    Path("cloudwatch.json").write_bytes(as_lines({"events": [{"message": json.dumps(each)} for each in records]}))
    assert store.ingest("cloudwatch.json").rejected == 0
    assert store.sql("select conversation_id, tool, arguments, result from tool_calls").rows() == [
        ("s", "find", '{"q":1}', "hit")
    ]
    assert store.sql("select count(*) from llm_requests").item() == 1
