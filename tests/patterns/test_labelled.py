"""The rules against two sets of model-written, model-labelled conversations. They were tuned on both."""

import gzip
import json
import random
from collections import defaultdict
from pathlib import Path

import pytest

import toolsift
from traces import chat, load

FIXTURES = Path(__file__).parents[1] / "fixtures/patterns"


def read_lines(name):
    return [json.loads(line) for line in gzip.decompress((FIXTURES / name).read_bytes()).splitlines()]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    store = toolsift.open(tmp_path_factory.mktemp("labelled") / "toolsift.duckdb")
    store.ingest([FIXTURES / "conversations.jsonl.gz"])
    return store


@pytest.fixture(scope="module")
def other_domains(tmp_path_factory):
    store = toolsift.open(tmp_path_factory.mktemp("other_domains") / "toolsift.duckdb")
    store.ingest([FIXTURES / "other_domains_conversations.jsonl.gz"])
    return store


def flagged_and_true(store, labels, pattern):
    """Thrash is scored by conversation, and the others by call."""
    width = 1 if pattern == "thrash" else 2
    marks = defaultdict(set)
    for label in read_lines(labels):
        marks[(label["conversation"], label["call_index"])[:width]].add(label[pattern])
    found = {row[:width] for row in store.findings(pattern=pattern).select("conversation_id", "call_index").rows()}
    unscored = {place for place, seen in marks.items() if None in seen}
    return found - unscored, {place for place, seen in marks.items() if True in seen}


@pytest.mark.parametrize("pattern", ["wrong_tool", "bad_argument", "thrash", "silent_no_op"])
def test_findings_match_the_labels(labelled, pattern):
    flagged, true = flagged_and_true(labelled, "labels.jsonl.gz", pattern)
    assert flagged == true


@pytest.mark.parametrize(
    ("pattern", "hits", "false_alarms"),
    [("wrong_tool", 126, 1), ("bad_argument", 74, 0), ("thrash", 61, 0), ("silent_no_op", 129, 0)],
)
def test_other_domains_score_no_worse_than_documented(other_domains, pattern, hits, false_alarms):
    flagged, true = flagged_and_true(other_domains, "other_domains_labels.jsonl.gz", pattern)
    assert len(flagged & true) >= hits
    assert len(flagged - true) <= false_alarms


def test_an_error_inside_a_file_is_not_the_readers(store):
    load(
        store,
        chat("log", ("read_file", {"path": "a.log"}, "error: invalid parameter foo\nline 2")),
        chat("absent", ("read_file", {"path": "b.log"}, "Error: no such file\nb.log")),
    )
    outcomes = store.sql("select conversation_id, outcome from tool_calls order by all").rows()
    assert outcomes == [("absent", "error"), ("log", "ok")]
    assert store.findings().is_empty()


def test_every_finding_has_evidence_and_a_fix(labelled):
    assert labelled.sql("from findings where coalesce(evidence, '') = '' or coalesce(fix, '') = ''").is_empty()


def test_waste_is_charged_once(labelled):
    charged = "select sum(wasted_tokens), count(*) - count(distinct (conversation_id, call_index)) from wasted_calls"
    assert labelled.sql(charged).row(0) == (labelled.findings()["wasted_tokens"].sum(), 0)


def test_any_order_of_loads_gives_the_same_findings(labelled, store):
    conversations = read_lines("conversations.jsonl.gz")
    random.Random(4).shuffle(conversations)
    for start in range(4):
        load(store, *conversations[start::4])
    assert store.findings().equals(labelled.findings())
    assert store.sql("from tallies order by all").equals(labelled.sql("from tallies order by all"))
