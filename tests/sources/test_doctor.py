import json
from pathlib import Path

import pytest

from traces import call_span, chat, cli, load, otlp, request_span, tool, write_lines

CAPTURES = Path(__file__).parents[1] / "fixtures" / "captures"
CONTENT = {"arguments", "results", "user_messages"}
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"


def gaps(store, **filters):
    return dict(store.doctor(**filters).drop_nulls("fix").select("fact", "fix").rows())


@pytest.mark.parametrize(
    ("capture", "facts", "setting"),
    [
        ("pydantic-ai", set(), ""),
        ("pydantic-ai-off", CONTENT, "include_content=True"),
        ("pydantic-ai-truncated", {"results", "user_messages", "menus", "schemas", "whole_values"}, "LENGTH_LIMIT"),
        ("openinference-anthropic", {"all_attributes", "all_calls"}, "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        ("traceloop-legacy-openai-chat-long", {"all_attributes", "conversation_ids"}, "ATTRIBUTE_COUNT_LIMIT"),
        ("strands", {"schemas"}, "gen_ai_tool_definitions"),
    ],
)
def test_a_captures_gaps_come_with_the_setting_that_closes_them(store, capture, facts, setting):
    store.ingest(CAPTURES / f"{capture}.pb.gz")
    found = gaps(store)
    assert found.keys() == facts
    assert all(setting in fix for fix in found.values())


def test_a_source_that_says_nothing_of_tools_is_told_from_one_that_called_none(store):
    answer = {"gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": "Hello."}]}]}
    load(store, otlp(request_span(1, extra=answer | {"gen_ai.agent.name": "chatty"})))
    assert "tool_calls" not in gaps(store)
    store.ingest(CAPTURES / "otel-genai-openai-off.pb.gz", agent="silent")
    [silent] = store.sql("select distinct agent from llm_requests where agent != 'chatty'")["agent"]
    assert CAPTURE in gaps(store, agent=silent)["tool_calls"]


def test_streams_without_usage_are_counted(store):
    load(store, otlp(request_span(1), request_span(2, tokens=None, calls=[("c1", "search", {})])))
    [usage] = store.doctor().filter(fact="usage").to_dicts()
    assert (usage["status"], usage["recorded"], usage["total"], usage["unit"]) == ("partial", 1, 2, "requests")
    assert "include_usage" in usage["fix"]


def test_a_catalog_closes_the_gap_in_menus_and_schemas(store):
    load(store, chat("c", "Find it", ("search", {"query": "x"}, "[]")))
    assert {"menus", "schemas", "usage", "times"} <= gaps(store).keys()
    assert gaps(store).keys().isdisjoint({*CONTENT, "conversation_ids"})
    load(store, [tool("search", query="string")])
    assert gaps(store).keys().isdisjoint({"menus", "schemas"})


def test_tool_spans_alone_lack_requests(store):
    load(store, otlp(call_span(1, "search", {}, "[]")))
    assert "model client" in gaps(store)["model_requests"]


def test_rejects_and_skipped_files_are_tables_and_close_the_report(store):
    Path("in").mkdir()
    good = write_lines(chat("a", "Hi"), '{"id": "b", "messa', chat("c", "Hi"), name="in/good.jsonl")
    notes = write_lines("Nothing to see.", name="in/notes.txt")
    store.ingest("in")
    assert store.rejects().select("path", "line").rows() == [(str(good), 2)]
    assert store.sources().select("path", "rejected").rows() == [(str(notes), 0), (str(good), 1)]

    report = cli("doctor").stdout
    assert f"{good}, line 2: " in report
    assert "Skipped files: 1" in report
    assert [row["line"] for row in json.loads(cli("doctor", "--rejects", "--format", "json").stdout)] == [2]


def test_the_command_prints_each_fix_once(store):
    store.ingest(CAPTURES / "pydantic-ai-off.pb.gz")
    report = cli("doctor").stdout
    assert "Missing: arguments (0 of 10 calls)" in report
    assert report.count("include_content=True") == 1


def test_an_empty_store_has_empty_tables(store):
    assert [frame.height for frame in (store.doctor(), store.rejects(), store.sources())] == [0, 0, 0]
    assert cli("doctor").returncode == 0
