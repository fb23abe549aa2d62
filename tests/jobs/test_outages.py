"""Failures in the review. Each tool of one fortnight has its own story."""

import shutil
from datetime import date

import pytest

import toolsift
from jobs_traces import NO_OP, talk
from traces import write_lines

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."
WORDS = ["amber", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath", "inlet", "juniper"]


def call(name, error=None, **arguments):
    return (name, arguments, error or {"state": "fine"}, error)


def conversation(day, index):
    is_second = day >= 7
    calls = [
        call("get_order"),
        call("refund_order", "HTTP 500 Internal Server Error" if is_second else None),
        call("get_rate", f"The {WORDS[index]} {WORDS[day % 10]} gateway timed out" if day == 9 else None),
        call("get_stock", "Connection reset by peer" if index == 0 else None),
        call("send_mail", REFUSAL if is_second else None),
        *[call("get_map", "503 Service Unavailable")] * (3 if day == 11 else 0),
        *([NO_OP] if is_second else []),
    ]
    return talk(day, *calls, hour=9 + index, menu=None)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    store = toolsift.open(folder / "toolsift.duckdb")
    store.ingest(write_lines(*(conversation(day, n) for day in range(14) for n in range(4)), name=folder / "a.jsonl"))
    return store


@pytest.fixture(scope="module")
def review(store):
    return store.review("2026-06-08")


def test_outages_lead_and_one_that_goes_on_is_first(review):
    assert review.actions.select("kind", "title").head(4).rows() == [
        ("outage", "Find out why refund_order fails"),
        ("outage", "Find out why get_map fails"),
        ("outage", "Find out why get_rate failed"),
        ("silent_no_op", "Make update_order say when it changed nothing"),
    ]
    assert review.headline.startswith("refund_order, get_map and get_rate had an outage.")
    assert review.actions["evidence"][0] == (
        "28 of 28 calls failed, against 0 of 28 in the period before. The failures run from 2026-06-08 09:00 to "
        "2026-06-14 12:00 (UTC). It has not worked since."
    )


def test_a_kind_of_error_has_a_trend_and_a_refusal_is_no_problem(review):
    trends = dict(review.problems.filter(pattern="failure").select("tool_id", "trend").rows())
    assert (trends["refund_order"], trends["get_stock"]) == ("new", "no clear change")
    assert "send_mail" not in review.problems["tool_id"]


def test_the_review_has_the_problems_that_the_store_lists(store, review):
    listed = store.problems(since=date(2026, 6, 8), until=date(2026, 6, 14))
    columns = ["problem_id", "conversations", "calls", "wasted_tokens"]
    assert set(listed[columns].rows()) == set(review.problems.filter(review.problems["calls"] > 0)[columns].rows())
    assert f" {listed.height} problems, " in review.headline


def test_a_muted_kind_of_error_is_no_outage(store, tmp_path):
    [problem_id] = store.failures(tool="refund_order")["problem_id"]
    (tmp_path / "muted.toml").write_text(f'[[patterns.mute]]\nproblem = "{problem_id}"\nreason = "Known."\n')
    copy = shutil.copy(store.path, tmp_path)
    assert "refund_order" not in toolsift.open(copy, config=tmp_path / "muted.toml").review("2026-06-08").headline


def test_a_postmortem_explains_the_problem_that_is_asked_for(store):
    for problem in store.problems().head(4).iter_rows(named=True):
        by_id = store.postmortem(problem["conversation_id"], problem=problem["problem_id"])
        assert (by_id.bad_call.problem_id, by_id.spread.conversations) == (
            problem["problem_id"],
            problem["conversations"],
        )
    assert store.postmortem(since="30d", problem=problem["problem_id"]).bad_call.problem_id == problem["problem_id"]
    with pytest.raises(toolsift.ToolsiftError, match="not in this time range"):
        store.postmortem(since="30d", problem="nothing")


def test_a_refusal_is_not_called_a_failure_in_a_timeline(store, review):
    draft = store.postmortem(review.actions["conversation_id"][0]).markdown()
    [refused] = [line for line in draft.splitlines() if "send_mail" in line]
    assert refused.endswith("| Refused |")
