"""The readers that go by common field names must not take another format for theirs."""

import pytest

from readings import SAMPLE_FOLDER, as_lines, documents, read
from toolsift_ingest.read.formats import READERS
from traces import chat, load, tool

LATER_FORMATS = {
    "langsmith.jsonl": "LangSmith",
    "braintrust.jsonl": "Braintrust",
    "clickhouse.jsonl": "ClickHouse rows",
    "gemini-cli.jsonl": "gemini-cli",
    "copilot-cli.jsonl": "copilot-cli",
    "opencode.json": "opencode",
    "inspect.json": "Inspect log",
}


@pytest.fixture
def readers_off(monkeypatch):
    rest = [reader for reader in READERS if reader.name not in LATER_FORMATS.values()]
    monkeypatch.setattr("toolsift_ingest.read.formats.recognition.READERS", rest)


@pytest.mark.parametrize("sample", LATER_FORMATS)
def test_a_format_is_refused_when_its_reader_is_off(readers_off, sample):
    reading = read(SAMPLE_FOLDER / sample)
    assert reading.records == []
    assert "no known format (it has the fields" in reading.end.refusal


def test_so_are_its_other_layouts(readers_off):
    header, *lines = documents("gemini-cli.jsonl")
    for document in (
        header | {"messages": [line for line in lines if "id" in line]},
        documents("inspect.json")[0]["samples"][0],
        {"runs": documents("langsmith.jsonl")},
        {"data": documents("braintrust.jsonl")},
    ):
        reading = read(as_lines(document))
        assert (reading.records, "no known format" in reading.end.refusal) == ([], True)


ASKING = {"role": "user", "content": "Weather?"}
UNKNOWN_CALLS = {
    "a part for each tool": {"parts": [{"type": "tool-weather", "toolCallId": "1", "input": {}, "output": "fine"}]},
    "a list of invocations": {"content": "", "toolInvocations": [{"toolName": "weather", "args": {}}]},
    "tags in the text": {"content": '<tool_call>\n{"name": "weather", "arguments": {}}\n</tool_call>'},
    "JSON in the text": {"content": '{"tool": "weather", "args": {}}'},
}


@pytest.mark.parametrize("shape", UNKNOWN_CALLS)
def test_calls_of_an_unknown_shape_are_never_passed_over(shape):
    odd = {"id": "odd", "messages": [ASKING, {"role": "assistant", **UNKNOWN_CALLS[shape]}]}
    assert "holds tool calls" in read(as_lines(odd)).end.refusal
    among_others = read(as_lines(chat("a", ("t", {}, "x")), chat("b", ("t", {}, "x")), odd))
    assert [(reject.line, "not counted" in reject.cause) for reject in among_others.rejects] == [(3, True)]


def test_a_conversation_with_calls_that_were_read_is_kept():
    mixed = chat("c", ("t", {}, "x"))
    mixed["messages"].append({"role": "assistant", **UNKNOWN_CALLS["tags in the text"]})
    reading = read(as_lines(mixed))
    assert (len(reading.records), len(reading.rejects)) == (1, 1)


def test_a_conversation_that_only_lists_or_expects_tools_is_whole():
    expected = [{"name": "weather", "arguments": {}}]
    plain = {"id": "c", "tools": [tool("weather")], "expected_tool_calls": expected, "messages": [ASKING]}
    assert read(as_lines(plain)).rejects == []


def test_a_trace_that_lists_its_tools_is_no_catalog():
    turns = [{"from": "human", "value": "Weather?"}, {"from": "function_call", "value": '{"name": "weather"}'}]
    assert read(as_lines({"tools": [tool("weather")], "conversations": turns})).records == []


@pytest.mark.parametrize(
    "extra", [{"type": "llm_call"}, {"span_kind": "CHAIN"}, {"parentId": "7"}, {"input": {"messages": []}}]
)
def test_a_named_step_is_no_call(extra):
    assert read(as_lines({"name": "planner", "input": {"q": 1}, "output": "plan"} | extra)).records == []


def test_calls_among_a_programs_other_lines_load():
    others = [{"level": "info", "msg": "tick"}] * 9
    reading = read(as_lines(*others, {"tool": "find", "arguments": {}, "parent_id": "7"}))
    assert (len(reading.records), len(reading.rejects)) == (1, 9)
    assert "(it has the fields level, msg)" in reading.rejects[0].cause


def test_naming_the_tool_field_overrules_the_doubt():
    lines = as_lines({"tool": "find", "arguments": {}}, {"plan": {"tool_calls": [{"name": "find", "args": {}}]}})
    assert (len(read(lines).records), len(read(lines, fields={"tool": "tool"}).records)) == (0, 1)


def test_a_line_at_the_start_and_one_at_the_end_are_one_call(store):
    hook = {"session_id": "hooks", "tool_name": "Read", "tool_input": {"path": "a"}}
    before, after = (
        hook | {"hook_event_name": "PreToolUse"},
        hook | {"hook_event_name": "PostToolUse", "tool_response": "text"},
    )
    start = {"event": "tool_start", "session": "ids", "id": "1", "tool": "find", "args": {}, "ts": 1780000000}
    end = {"event": "tool_end", "session": "ids", "id": "1", "error": "Not found", "ts": 1780000002}
    load(store, before, after, before, start, after, end, before)
    assert store.sql(
        "select tool, result, duration_ms from tool_calls order by conversation_id, call_index"
    ).rows() == [
        ("Read", "text", None),
        ("Read", "text", None),
        ("Read", None, None),
        ("find", "Not found", 2000),
    ]
