"""Small traces that are easy to count wrongly."""

import base64
import json

from traces import call_span, load, otlp, request_span, span


def test_cached_tokens_count_once_in_either_shape(store):
    cache = {"gen_ai.usage.cache_read.input_tokens": 48_000, "gen_ai.usage.cache_creation.input_tokens": 1_500}
    usage = {"input_tokens": 500, "cache_read_input_tokens": 48_000, "cache_creation_input_tokens": 1_500}
    anthropic = {"openinference.span.kind": "LLM", "output.value": {"role": "assistant", "usage": usage}}

    load(store, otlp(request_span(1, tokens=50_000, extra=cache), span(2, anthropic, trace=2)))

    rows = store.sql("select input_tokens, cache_read_tokens, cache_write_tokens from llm_requests").rows()
    assert rows == [(50_000, 48_000, 1_500)] * 2


def test_an_agent_span_in_a_later_file_adds_no_tokens(store):
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support", "gen_ai.usage.input_tokens": 9000}

    load(store, otlp(request_span(2, tokens=4000, parent=1), request_span(3, tokens=5000, parent=1)))
    load(store, otlp(span(1, agent, seconds=5)))

    assert store.sql("select agent, count(*), sum(input_tokens) from llm_requests group by 1").rows() == [
        ("support", 2, 9000)
    ]


def test_a_nested_span_is_the_same_call_only_under_the_same_name(store):
    mcp = {"mcp.method.name": "tools/call"}
    same = call_span(1, "mcp__crm__find"), span(2, mcp, name="tools/call find", parent=1, at=1.1, seconds=0.1)
    other = call_span(1, "ask_billing", trace=2), call_span(2, "get_invoice", trace=2, parent=1, at=1.1, seconds=0.1)

    load(store, otlp(*same, *other))

    assert sorted(store.sql("select tool from tool_calls")["tool"]) == ["ask_billing", "get_invoice", "mcp__crm__find"]


def test_a_reused_call_id_is_two_calls_with_their_own_results(store):
    load(
        store,
        otlp(
            request_span(1, calls=[("call_0", "find", {"q": "a"})]),
            call_span(2, "find", {"q": "a"}, "first", call_id="call_0"),
            request_span(3, calls=[("call_0", "find", {"q": "b"})]),
            call_span(4, "find", {"q": "b"}, "second", call_id="call_0"),
            call_span(1, "find", {"q": "a"}, "elsewhere", call_id="call_0", trace=2, at=9),
        ),
    )

    rows = store.sql("select result, call_index from tool_calls order by started_at").rows()
    assert rows == [("first", 0), ("second", 1), ("elsewhere", 0)]


def test_ids_in_hex_and_base64_are_one_trace(store):
    encoded = request_span(2, tokens=25, trace=0xABC)
    for key in ("traceId", "spanId"):
        encoded[key] = base64.b64encode(bytes.fromhex(encoded[key])).decode()
    upper = request_span(1, tokens=25, trace=0xABC)
    upper["traceId"] = upper["traceId"].upper()

    load(store, otlp(upper), otlp(encoded), otlp(request_span(2, tokens=25, trace=0xABC)))

    assert store.sql("select trace_id, input_tokens from llm_requests").rows() == [(f"{0xABC:032x}", 25)] * 2


def test_a_lone_surrogate_loses_no_span(store):
    nested = json.dumps({"text": "half \ud83d"})

    load(store, otlp(call_span(1, "say", nested, "half \ud83d"), call_span(2, "listen", {}, "fine")))

    rows = store.sql("select arguments, result from tool_calls order by call_index").rows()
    assert [(json.loads(arguments), result) for arguments, result in rows] == [
        ({"text": "half \ufffd"}, "half \ufffd"),
        ({}, "fine"),
    ]


def test_the_last_call_has_an_unknown_result_and_a_stream_unknown_usage(store):
    load(store, otlp(request_span(1, calls=[("call_a", "find", {})], tokens=None)))

    assert store.sql("select result, outcome from tool_calls").rows() == [(None, "unknown")]
    assert store.sql("select input_tokens, output_tokens from llm_requests").rows() == [(None, None)]


def test_refused_requests_and_embeddings_are_not_requests(store):
    embedding = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e", "gen_ai.usage.input_tokens": 7}

    load(store, otlp(span(1, embedding), request_span(2, tokens=None, error="429"), request_span(3, tokens=100)))

    assert store.sql("select input_tokens from llm_requests").rows() == [(100,)]
