"""One id for several conversations, and several records for one request."""

import pytest

from toolsift_ingest.ids import is_placeholder
from toolsift_ingest.match.links import MAX_TRACES_PER_LINK
from traces import START_NS, call_span, load, otlp, request_span, write_lines

CALL_ID = "call_Zq81mPv04kTx7YbN"


def line(conversation, second, **fields):
    return {
        "conversation": conversation,
        "time": START_NS // 10**9 + second,
        "tool": "hours",
        "arguments": {},
        **fields,
    }


def sizes(store):
    return store.sql("select calls + requests, count(*) from conversations group by 1 order by 1").rows()


def test_placeholders_are_told_from_ids():
    assert all(map(is_placeholder, ["default", "DEFAULT_SESSION", "no-session", "N/A", "None", "0000-0000-0000"]))
    assert not any(map(is_placeholder, ["0", "default-7", "session", "shared-inbox", "ada"]))


def test_a_placeholder_is_no_id_and_history_still_ties_turns(store):
    asked = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "hours", "arguments": {}}]}
    spans = []
    for user, text in enumerate(["Open?", "Closed?"]):
        opening, extra = [{"role": "user", "content": text}], {"gen_ai.conversation.id": "default"}
        spans += [
            request_span(1 + user, calls=[("c", "hours", {})], history=opening, trace=1 + user, extra=extra),
            request_span(5 + user, history=[*opening, asked], trace=5 + user, extra=extra),
        ]
    load(store, otlp(*spans))
    assert sizes(store) == [(3, 2)]


@pytest.mark.parametrize(("name", "expected"), [("shop-bot", [(1, 30)]), ("chat-84215", [(30, 1)])])
def test_a_word_under_which_conversations_keep_starting_is_a_constant(store, name, expected):
    opening, extra = [{"role": "user", "content": "Open?"}], {"session.id": name}
    load(store, otlp(*(request_span(trace, history=opening, trace=trace, extra=extra) for trace in range(1, 31))))
    assert sizes(store) == expected


@pytest.mark.slow
def test_any_id_on_too_many_traces_is_a_constant(store):
    extra = {"session.id": "3f9a1c2e-77b0-4c1d"}
    spans = [call_span(trace, "hours", trace=trace, extra=extra) for trace in range(1, MAX_TRACES_PER_LINK + 3)]
    for part in (spans[:9], spans[9:-1], spans[-1:]):
        load(store, otlp(*part))
    assert sizes(store) == [(1, len(spans))]


def test_a_long_log_of_calls_under_one_word_is_cut_at_its_pauses(store):
    load(store, *(line("prod", hour * 3600 + second) for hour in range(30) for second in range(10)))
    assert sizes(store) == [(10, 30)]


def test_exports_that_number_from_1_stay_apart_and_overlapping_ones_do_not(store):
    def export(host, seconds):
        return write_lines(
            *(line(n, n * 100 + host + second, call_id=f"{host} {second}") for n in range(1, 6) for second in seconds)
        )

    store.ingest([export(0, [10, 20]), export(1, [10, 20])])
    store.ingest(export(1, [20, 30]))
    assert sizes(store) == [(2, 5), (3, 5)]


def test_exports_that_list_the_newest_first_stay_apart(store):
    for host in (0, 1):
        load(store, *(line(n, n * 100 + host + second) for n in range(6, 0, -1) for second in (20, 10)))
    assert sizes(store) == [(2, 12)]


def test_a_rotated_log_goes_on_with_its_conversations(store):
    load(store, *(line(number, number) for number in (1, 2, 3, 4)))
    load(store, *(line(number, 10 + number) for number in (4, 5, 6)))
    load(store, line(1, 20))
    assert sizes(store) == [(1, 4), (2, 2)]


@pytest.mark.parametrize("trace", [1, 2], ids=["siblings", "two traces"])
def test_two_instrumentors_are_one_request_where_a_limit_took_one_id(store, trace):
    history = [{"role": "tool", "tool_call_id": CALL_ID, "content": "Open."}]
    later = {"role": "tool", "tool_call_id": "lost to the limit", "content": "Full."}
    whole = request_span(
        1, history=[*history, later], calls=[("c", "book", {})], extra={"gen_ai.response.id": "resp_1"}
    )
    stripped = request_span(2, history=history, tokens=None, trace=trace, at=0.8, seconds=1)
    ran = call_span(3, "hours", call_id=CALL_ID, at=0)
    load(store, otlp(ran, whole, stripped | {"droppedAttributesCount": 9}))
    assert store.sql("select input_tokens from llm_requests").rows() == [(100,)]


def test_one_librarys_parallel_requests_stay_apart(store):
    load(store, otlp(*(request_span(number, at=1) | {"droppedAttributesCount": 9} for number in (1, 2))))
    assert store.sql("select count(*) from llm_requests").item() == 2
