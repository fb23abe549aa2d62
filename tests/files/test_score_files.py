"""A conversation's outcome, from the conversation itself, a platform's scores or a table."""

from pathlib import Path

import pytest

from readings import SAMPLE_FOLDER, as_lines, read
from traces import chat, load

TRACE = "7" * 32


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"passed": False}, (False, None)),
        ({"success": 1, "score": 73}, (True, 73)),
        ({"reward_info": {"reward": 0.5}}, (None, 0.5)),
        ({"metadata": {"resolved": "yes"}}, (True, None)),
        ({"status": "ok"}, (None, None)),
    ],
)
def test_on_a_conversation(fields, outcome):
    [transcript] = read(as_lines(chat("c", "Hello", **fields))).records
    assert (transcript.is_success, transcript.score) == outcome


def test_a_calls_success_is_not_its_conversations():
    lines = [
        {"tool": "find", "result": "a", "success": True, "score": 0.8},
        {"tool": "find", "result": "a", "reward": 1},
    ]
    assert [(call.is_success, call.score) for call in read(as_lines(*lines)).records] == [(None, None), (None, 1)]


@pytest.mark.parametrize(
    ("row", "score"),
    [
        (
            {"traceId": TRACE, "name": "solved", "dataType": "BOOLEAN", "value": 0, "stringValue": "False"},
            (TRACE, None, False, 0),
        ),
        (
            {"session_id": "s", "name": "verdict", "data_type": "CATEGORICAL", "value": 2, "string_value": "pass"},
            (None, "s", True, None),
        ),
        (
            {"name": "solved", "dataType": "BOOLEAN", "value": True, "subject": {"kind": "trace", "id": TRACE}},
            (TRACE, None, True, None),
        ),
        (
            {"key": "correctness", "score": 0.5, "run_id": "x", "trace_id": TRACE, "session_id": "project"},
            (TRACE, None, None, 0.5),
        ),
        (
            {"name": "qa", "annotator_kind": "LLM", "trace_id": TRACE, "result": {"label": "incorrect", "score": 0}},
            (TRACE, None, False, 0),
        ),
        ({"Session ID": 17, "Outcome": "Fail"}, (None, "17", False, None)),
        ({"trace_id": TRACE, "reward": "0,5", "grader": "tests"}, (TRACE, TRACE, None, 0.5)),
    ],
)
def test_a_score_alone(row, score):
    [record] = read(as_lines(row)).records
    assert (record.trace_id, record.conversation_id, record.is_success, record.score) == score


def test_a_line_about_something_else_is_no_outcome():
    assert read(as_lines({"session_id": "s", "event": "login", "success": True})).records == []


def test_scores_reach_their_conversations_in_either_order(store):
    store.ingest([SAMPLE_FOLDER / name for name in ("outcomes.csv", "langsmith.jsonl")])
    store.ingest([SAMPLE_FOLDER / name for name in ("calls.csv", "calls.jsonl", "scores.jsonl")])
    query = "select conversation_id, is_success, score from conversations order by conversation_id"
    assert store.sql(query).rows() == [
        ("sample-csv", True, 0.9),
        ("sample-flat", False, 0.2),
        ("sample-langsmith", True, 1),
    ]


def test_a_corrected_table_counts(store):
    load(store, chat("c", ("find", {}, "a")))
    for word in ("yes", "no", "yes"):
        Path("outcomes.csv").write_text(f"conversation,passed\nc,{word}\n")
        store.ingest("outcomes.csv")
        assert store.sql("select is_success from conversations").item() is (word == "yes")
