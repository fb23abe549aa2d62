"""The rules against model-written, model-labelled conversations. They were tuned on all of them."""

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


def store_of(prefix, tmp_path_factory):
    """Rules learn across conversations, and sets reuse tool names, so each set has a store of its own."""
    store = toolsift.open(tmp_path_factory.mktemp("labelled") / "toolsift.duckdb")
    store.ingest([FIXTURES / f"{prefix}conversations.jsonl.gz"])
    return store


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return store_of("", tmp_path_factory)


@pytest.fixture(scope="module")
def other_sets(tmp_path_factory):
    prefixes = ["other_domains_", *(f"siblings/{number}-" for number in range(8, 18))]
    return {prefix: store_of(prefix, tmp_path_factory) for prefix in prefixes}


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
    [("wrong_tool", 417, 5), ("bad_argument", 339, 3), ("thrash", 316, 0), ("silent_no_op", 445, 4)],
)
def test_other_sets_score_no_worse_than_documented(other_sets, pattern, hits, false_alarms):
    scored = [flagged_and_true(store, f"{prefix}labels.jsonl.gz", pattern) for prefix, store in other_sets.items()]
    assert sum(len(flagged & true) for flagged, true in scored) >= hits
    assert sum(len(flagged - true) for flagged, true in scored) <= false_alarms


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
