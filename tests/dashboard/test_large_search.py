"""A search of a large store begins with its newest calls, and says so."""

import pytest
from playwright.sync_api import expect

import toolsift
from toolsift.dashboard.pages.calls import SEARCHED_FIRST, SEARCHED_WHOLE
from traces import call_span, otlp, write_lines

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def visitor(serve, visit, tmp_path_factory):
    """One old call about a zebra, then copies of one about a parcel, a second apart."""
    folder = tmp_path_factory.mktemp("large")
    store = toolsift.open(folder / "toolsift.duckdb")
    calls = otlp(call_span(1, "find", {"q": "zebra"}, "none"), call_span(2, "find", {"q": "parcel"}, "found"))
    store.ingest([write_lines(calls, name=folder / "calls.jsonl")])
    with store.file.writing() as connection:
        connection.execute(
            "insert into calls select calls.* replace (1 + n as call_index, started_at + to_seconds(n) as started_at) "
            f"from calls, range(1, {SEARCHED_WHOLE + 1}) as copies (n) where call_index = 1"
        )
    return visit(serve(store.path))


def test_older_calls_are_searched_on_request(visitor):
    visitor.open("/calls?text=parcel")
    expect(visitor.answer).to_have_text(f"{SEARCHED_FIRST:,} calls match among the newest {SEARCHED_FIRST:,} calls.")
    visitor.click(f"Search all {SEARCHED_WHOLE + 2:,}")
    expect(visitor.answer).to_have_text(f"{SEARCHED_WHOLE + 1:,} calls match.")


@pytest.mark.parametrize(
    ("tab", "answer"), [("calls", "1 call matches."), ("conversations", "1 conversation matches.")]
)
def test_what_only_older_calls_hold_is_still_found(visitor, tab, answer):
    visitor.open(f"/calls?tab={tab}&text=zebra")
    expect(visitor.answer).to_have_text(answer)
