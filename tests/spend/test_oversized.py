import json

import pytest
from pytest import approx

from toolsift import ToolsiftError
from toolsift_queries.spend.fields import heaviest_fields
from traces import call_span, cli, load, otlp, request_span

LONG = "word " * 200


def conversation(trace, result):
    """The result is read by two requests."""
    return otlp(
        request_span(1, calls=[(f"c{trace}", "read", {})], tokens=1_000, trace=trace),
        call_span(2, "read", {}, result, call_id=f"c{trace}", trace=trace),
        *(request_span(n, tokens=9_000, trace=trace) for n in (3, 4)),
    )


def test_a_cap_saves_what_is_over_it_each_time_that_it_is_read(store):
    load(store, conversation(1, " ".join(["word"] * 5_000)), conversation(2, "short"))
    [row] = store.oversized().to_dicts()
    assert (row["calls"], row["oversized_calls"], row["max_tokens"], row["heaviest_fields"]) == (2, 1, 5_000, [])
    assert (row["saving_tokens"], row["saving_usd"]) == (approx(6_000, abs=2), approx(6_000 * 2.5e-6))
    # Two pages leave 1,000 tokens out of two requests, and add a request of 1,010 tokens and the first page.
    assert row["paging_saving_tokens"] == approx(2_000 - 3_010, abs=2)
    assert "Paging would cost more" in row["advice"]
    assert store.oversized(cap=500)["advice"].item().endswith("always fetches a second page.")
    assert store.oversized(cap=5_000).is_empty()
    with pytest.raises(ToolsiftError, match="leaves nothing"):
        store.oversized(cap=0)


def test_the_command_names_the_heavy_fields(store):
    load(store, conversation(1, {"total": 20, "issues": [{"id": n, "body": LONG} for n in range(20)]}))
    done = cli("spend", "--by", "oversized", "--cap", 1_000, "--format", "json")
    assert "1 result of 1 tool could be cut to 1,000 tokens" in done.stderr
    assert json.loads(done.stdout)[0]["heaviest_fields"] == ["issues[].body"]


@pytest.mark.parametrize(
    ("result", "fields"),
    [
        ([{"html": LONG * 2, "text": LONG, "id": 1}], ["[].html", "[].text"]),
        ({"data": json.dumps({"rows": [{"blob": LONG}]})}, ["data.rows[].blob"]),
        ({"user": {f"field_{n}": "value" for n in range(30)}, "id": 1}, ["user"]),
        ({"variants": {str(n): {"notes": LONG} for n in range(99)}}, ["variants.*.notes"]),
        ([{f"field_{n}": "x" * (n + 50) for n in range(30)}], ["[].field_29", "[].field_28", "[].field_27"]),
        ([LONG, LONG], []),
    ],
)
def test_heaviest_fields(result, fields):
    assert [name for name, _ in heaviest_fields([json.dumps(result)])] == fields
