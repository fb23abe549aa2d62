import base64
import gzip
import http.client
import json
import logging
import os
import random
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import zlib
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import grpc
import psutil
import pytest
import zstandard
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcLogExporter
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcSpanExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import toolsift
from traces import call_span, cli, load, otlp, request_span, write_lines

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
TOKEN = "a-long-enough-test-token"
SPOOL = Path("toolsift.duckdb.spool")
SERVICE = "/opentelemetry.proto.collector.{}Service/Export"
pytestmark = pytest.mark.slow


class Receiver:
    def __init__(self, *options, **popen):
        command = [sys.executable, "-m", "toolsift", "receive", "--port", "0", *map(str, options)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **popen)
        greeting = next(line for line in self.process.stderr if "Receiving" in line)
        self.url, *_, self.grpc_url = re.findall(r"http://\S+", greeting) * 2
        self.port = int(self.url.rpartition(":")[2])

    def post(self, body, headers=JSON, path="/v1/traces", method="POST"):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def call(self, message, service="trace.v1.Trace", **options):
        """Returns gRPC's code, and the reply or the error's message."""
        with grpc.insecure_channel(self.grpc_url.removeprefix("http://"), [("grpc.enable_http_proxy", 0)]) as channel:
            try:
                return "OK", channel.unary_unary(SERVICE.format(service))(message, timeout=60, **options)
            except grpc.RpcError as error:
                return error.code().name, error.details()

    def listener(self):
        return psutil.Process(self.process.pid).children()[0]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(*options, **popen):
            receiver = Receiver(*options, **popen)
            stack.callback(lambda: receiver.process.returncode is None and receiver.kill())
            return receiver

        yield start


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One receiver for the tests of its replies."""
    folder = tmp_path_factory.mktemp("receiver")
    receiver = Receiver("--db", folder / "toolsift.duckdb", "--max-request-mb", 1, "--grpc-port", 0, cwd=folder)
    receiver.store = toolsift.open(folder / "toolsift.duckdb")
    yield receiver
    receiver.kill()


def export(number, tool="get_order", **arguments):
    """One conversation: a request and three calls."""
    calls = [
        call_span(span, tool, arguments or {"id": number}, '{"state": "open"}', trace=number) for span in (2, 3, 4)
    ]
    return otlp(request_span(1, trace=number), *calls)


def field(number, data):
    size, length = len(data), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + data


def send_calls(exporter, tool, count=5, **arguments):
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    for number in range(count):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        attributes["gen_ai.tool.call.arguments"] = json.dumps({"number": number, **arguments})
        provider.get_tracer("app").start_span("execute_tool", attributes=attributes).end()
    provider.shutdown()


def refusals_in(store):
    """The statuses that the store has a record of."""
    return {int(status) for cause in store.rejects()["cause"] for status in re.findall(r"refused with (\d+)", cause)}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def drained(store):
    until(lambda: not any(store.file.beside("spool").glob("*.batch")))
    return store


def calls_of(store, tool="get_order"):
    return store.sql("select count(*) from tool_calls where tool = ?", [tool]).item()


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip, Compression.Deflate])
def test_the_opentelemetry_exporter_is_received(shared, compression, caplog):
    tool = f"sent_with_{compression.value}"
    send_calls(OTLPSpanExporter(f"{shared.url}/v1/traces", compression=compression), tool)
    assert calls_of(drained(shared.store), tool) == 5
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("compression", list(grpc.Compression))
def test_the_grpc_exporter_is_received_and_masked(shared, compression, caplog):
    tool = f"grpc_with_{compression.name}"
    send_calls(GrpcSpanExporter(shared.grpc_url, compression=compression), tool, password="hunter2pass")
    stored = drained(shared.store).sql("select arguments from tool_calls where tool = ? order by all", [tool])
    assert stored["arguments"].to_list() == [f'{{"number":{number},"password":"[masked]"}}' for number in range(5)]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_grpc_answers_as_http_does(shared):
    assert shared.call(b"") == ("OK", b"")
    assert b"no metrics" in shared.call(b"", "metrics.v1.Metrics")[1]
    reply = ExportTraceServiceResponse.FromString(shared.call(field(1, field(2, field(2, b"\xff"))))[1])
    assert reply.partial_success.rejected_spans == 1
    code, message = shared.call(b"\xff\xff\xff")
    assert (code, "not an OTLP export" in message) == ("INVALID_ARGUMENT", True)


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_grpc_refuses_and_records_a_message_over_the_limit(start, store, compression):
    receiver = start("--grpc-port", 0, "--max-request-mb", 1)
    before = receiver.listener().memory_info().rss
    assert receiver.call(bytes(200 << 20), compression=compression)[0] == "RESOURCE_EXHAUSTED"
    until(lambda: refusals_in(store) == {413})
    assert receiver.listener().memory_info().rss - before < 100 << 20
    assert receiver.call(b"")[0] == "OK"


def test_grpc_has_the_same_token_rate_and_spool_limit(start, store):
    receiver = start("--grpc-port", 0, "--max-rate", 3, env=os.environ | {"TOOLSIFT_TOKEN": TOKEN})
    send_calls(GrpcSpanExporter(receiver.grpc_url, headers={"authorization": "Bearer wrong"}), "stranger")
    send_calls(GrpcSpanExporter(receiver.grpc_url, headers={"authorization": f"Bearer {TOKEN}"}), "friend")
    assert receiver.call(b"")[0] == "UNAUTHENTICATED"
    codes = {receiver.call(b"", metadata=[("authorization", f"Bearer {TOKEN}")])[0] for _ in range(60)}
    assert codes == {"OK", "UNAVAILABLE"}
    assert (calls_of(drained(store), "stranger"), calls_of(store, "friend"), refusals_in(store)) == (0, 5, {401, 429})


def test_a_default_batch_of_long_spans_is_received(start, store):
    receiver = start("--grpc-port", 0)
    text = "word " * 28_000
    send_calls(
        OTLPSpanExporter(f"{receiver.url}/v1/traces", timeout=120, max_request_size=2**29), "http", 512, text=text
    )
    send_calls(GrpcSpanExporter(receiver.grpc_url, timeout=120), "grpc", 512, text=text)
    assert (calls_of(drained(store), "http"), calls_of(store, "grpc")) == (512, 512)


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_content_sent_as_log_events_joins_its_span(shared, protocol):
    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{shared.url}/v1/traces")))
    exporter = GrpcLogExporter(shared.grpc_url) if protocol == "grpc" else OTLPLogExporter(f"{shared.url}/v1/logs")
    logs.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": protocol, "gen_ai.usage.input_tokens": 7}
    output = [{"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": protocol, "arguments": {}}]}]
    with traces.get_tracer("app").start_as_current_span("chat", attributes=attributes):
        event = "gen_ai.client.inference.operation.details"
        logs.get_logger("app").emit(event_name=event, attributes=attributes | {"gen_ai.output.messages": output})
    traces.shutdown()
    logs.shutdown()
    assert calls_of(drained(shared.store), protocol) == 1
    assert shared.store.sql("select input_tokens from llm_requests where model = ?", [protocol]).rows() == [(7,)]


def test_json_is_received_chunked_compressed_and_on_langfuses_path(shared):
    def body(number):
        return json.dumps(export(number, "any_way")).encode()

    replies = [
        shared.post(iter([body(1)[:50], body(1)[50:]]), {"Content-Type": "Application/JSON; charset=utf-8"}),
        shared.post(gzip.compress(body(2)), JSON | {"Content-Encoding": "gzip"}, "/api/public/otel/v1/traces"),
        shared.post(zstandard.compress(body(3)), JSON | {"Content-Encoding": "zstd"}),
        shared.post(zlib.compress(body(3)), JSON | {"Content-Encoding": "deflate"}),
    ]
    assert {(reply.status, reply.body, reply.getheader("Content-Type")) for reply in replies} == {
        (200, b"{}", "application/json")
    }
    assert calls_of(drained(shared.store), "any_way") == 9


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
def test_an_empty_export_succeeds(shared, path):
    assert [
        (reply.status, reply.body) for reply in (shared.post(b"", PROTOBUF, path), shared.post({}, JSON, path))
    ] == [
        (200, b""),
        (200, b"{}"),
    ]


def test_metrics_are_dropped_with_a_warning(shared):
    reply = shared.post({"resourceMetrics": []}, path="/v1/metrics")
    assert reply.status == 200
    assert "no metrics" in json.loads(reply.body)["partialSuccess"]["errorMessage"]


def test_a_bad_span_is_a_partial_success_and_a_reject(shared):
    bad = call_span(2, "partly", trace=50) | {"startTimeUnixNano": "noon"}
    reply = shared.post(otlp(call_span(1, "partly", trace=50), bad))
    partial = json.loads(reply.body)["partialSuccess"]
    assert (reply.status, partial["rejectedSpans"]) == (200, "1")
    assert calls_of(drained(shared.store), "partly") == 1
    assert ("receiver", None, f"{datetime.now(UTC).date()}: {partial['errorMessage']}") in shared.store.rejects().rows()


@pytest.mark.parametrize(
    ("status", "request_", "cause"),
    [
        (400, {"body": b'{"resourceSpans": ['}, "not an OTLP export"),
        (400, {"body": b'{"resourceSpans": 5}'}, "not an OTLP export"),
        (400, {"body": b'{"a":' + b"[" * 100_000}, "not an OTLP export"),
        (400, {"body": b"\xff\xff\xff", "headers": PROTOBUF}, "not an OTLP export"),
        (400, {"body": b"{}", "headers": JSON | {"Content-Encoding": "gzip"}}, "not gzip"),
        (400, {"body": gzip.compress(b"{}")[:-6], "headers": JSON | {"Content-Encoding": "gzip"}}, "cut short"),
        (403, {"headers": JSON | {"Origin": "https://example.com"}}, "web pages"),
        (403, {"headers": {"Origin": "null"}, "method": "OPTIONS"}, "web pages"),
        (403, {"headers": JSON | {"Host": "rebound.example.com:4318"}}, "127.0.0.1"),
        (404, {"path": "/", "headers": PROTOBUF}, "/v1/traces"),
        (405, {"method": "GET"}, "POST"),
        (413, {"body": b" " * 2**21}, "1 MiB"),
        (413, {"body": [b" " * 2**19] * 4}, "1 MiB"),
        (413, {"body": gzip.compress(b" " * 2**25), "headers": JSON | {"Content-Encoding": "gzip"}}, "1 MiB"),
        (415, {"headers": {"Content-Type": "text/plain"}}, "Content-Type"),
        (415, {"headers": JSON | {"Content-Encoding": "br"}}, "Content-Encoding"),
    ],
)
def test_a_refusal_has_its_code_and_a_status_message(shared, status, request_, cause):
    reply = shared.post(**{"body": export(60, "refused")} | request_)
    is_protobuf = request_.get("headers") == PROTOBUF
    message = Status.FromString(reply.body).message if is_protobuf else json.loads(reply.body)["message"]
    assert reply.status == status
    assert cause in message
    assert calls_of(drained(shared.store), "refused") == 0
    is_export = status != 405 and "Origin" not in request_.get("headers", {})
    assert (status in refusals_in(shared.store)) == is_export


def test_any_address_but_loopback_needs_a_good_token():
    for options, cause in ((["--host", "0.0.0.0"], "needs a token"), (["--token", "short"], "fewer than 16")):
        refusal = cli("receive", "--port", 0, *options)
        assert refusal.returncode == 2
        assert cause in refusal.stderr


def test_a_port_in_use_is_explained(shared):
    for option, others in (("--port", ()), ("--grpc-port", ("--port", 0))):
        refusal = cli("receive", option, shared.port, *others)
        assert refusal.returncode == 2
        assert f"Port {shared.port} is in use. Choose another with {option}." in refusal.stderr


def test_the_token_and_the_rate_are_checked(start, store):
    receiver = start("--max-rate", 2, env=os.environ | {"TOOLSIFT_TOKEN": TOKEN})
    basic = "Basic " + base64.b64encode(f"public:{TOKEN}".encode()).decode()
    offers = ["", "Bearer wrong", "Bearer é", "Basic !", TOKEN, f"Bearer {TOKEN}", basic]
    replies = [receiver.post(export(n), JSON | {"Authorization": offer}) for n, offer in enumerate(offers, 1)]
    assert [reply.status for reply in replies] == [401] * 5 + [200] * 2

    replies = [receiver.post({}, JSON | {"Authorization": basic}) for _ in range(50)]
    assert (429, "1") in {(reply.status, reply.getheader("Retry-After")) for reply in replies}
    assert calls_of(drained(store)) == 6


def test_a_held_store_does_not_stall_it_until_the_spool_is_full(start, store):
    receiver = start("--max-spool-mb", 1)
    with store.file.writing():
        replies = [receiver.post(export(number, password="hunter2pass")) for number in range(1, 71)]
        spooled = sorted(SPOOL.glob("*.batch"))[:-1]  # The last records the refusals.
        assert [reply.status for reply in replies] == [200] * 64 + [503] * 6
        assert replies[-1].getheader("Retry-After") == "1"
        assert len(spooled) == 64
        assert all(b"[masked]" in data and b"hunter2pass" not in data for data in map(Path.read_bytes, spooled))
        assert {path.stat().st_mode & 0o077 for path in (SPOOL, *spooled)} == {0}
    assert calls_of(drained(store)) == 3 * 64
    until(lambda: receiver.post(export(70)).status == 200)


def test_it_starts_on_a_held_store_with_that_stores_privacy(start):
    Path("toolsift.toml").write_text("[masking]\nstore_content = false\n")
    load(store := toolsift.open(), export(1))
    Path("toolsift.toml").unlink()
    with duckdb.connect(store.path):
        assert start().post(export(2, note="aardvark")).status == 200
        assert [b"aardvark" in path.read_bytes() for path in SPOOL.glob("*.batch")] == [False]
    assert calls_of(drained(store)) == 6


def test_loading_goes_on_after_another_program_lets_go_of_the_store(start, store):
    receiver = start(env=os.environ | {"TOOLSIFT_WAIT": "0.2"})
    with store.file.writing():
        assert receiver.post(export(1)).status == 200
        assert f"PID {os.getpid()}" in receiver.process.stderr.readline()
    assert calls_of(drained(store)) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_is_a_retryable_refusal(start, store):
    receiver = start()
    listener = receiver.listener()
    limits = listener.rlimit(resource.RLIMIT_FSIZE)
    listener.rlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    reply = receiver.post(export(1))
    assert (reply.status, reply.getheader("Retry-After")) == (503, "1")
    assert not any(SPOOL.glob("*-*"))
    listener.rlimit(resource.RLIMIT_FSIZE, limits)
    assert receiver.post(export(1)).status == 200
    assert (calls_of(drained(store)), refusals_in(store)) == (3, {503})


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_millions_of_empty_spans_are_refused_under_the_memory_cap(start, store):
    receiver = start("--grpc-port", 0)
    assert receiver.call(field(1, field(2, field(2, b"") * 8_000_000)))[0] == "RESOURCE_EXHAUSTED"
    for spans in (200_000, 8_000_000):
        body = gzip.compress(field(1, field(2, field(2, b"") * spans)), 1)
        assert receiver.post(body, PROTOBUF | {"Content-Encoding": "gzip"}).status == 413
    assert receiver.post(export(1)).status == 200
    assert calls_of(drained(store)) == 3


def test_two_receivers_a_load_and_a_reader_share_a_store(start, store):
    receivers = [start(), start()]
    loading = subprocess.Popen([sys.executable, "-m", "toolsift", "ingest", write_lines(export(100))])
    for number in range(1, 21):
        assert receivers[number % 2].post(export(number)).status == 200
        counts = "select (select count(*) from tool_calls) as calls, (select count(*) from llm_requests) as requests"
        calls, requests = store.sql(counts).row(0)
        assert calls == 3 * requests
    assert loading.wait() == 0
    assert calls_of(drained(store)) == 63


def test_no_acknowledged_span_is_lost_to_kill_9(start, store):
    chance, exports, acknowledged = random.Random(9), [export(number) for number in range(1, 1001)], 0
    for round_ in range(4):
        receiver = start()
        # Either both processes at once, or the parent alone, whose listener must then go too.
        kill = os.killpg if round_ % 2 else os.kill
        timer = threading.Timer(chance.uniform(0.05, 1.5), kill, (receiver.process.pid, signal.SIGKILL))
        timer.start()
        with suppress(OSError, http.client.HTTPException):
            while acknowledged < len(exports):
                assert receiver.post(exports[acknowledged]).status == 200
                acknowledged += 1
                time.sleep(0.005)
        timer.join()
        receiver.process.communicate()
        if round_ % 2:
            store.ingest([])
            stored = set(store.sql("select conversation_id from tool_calls")["conversation_id"])
            assert {f"{number:032x}" for number in range(1, acknowledged + 1)} <= stored

    receiver, sent = start(), exports[: acknowledged + 5]
    assert {receiver.post(each).status for each in sent} == {200}
    clean = toolsift.open("clean.duckdb")
    load(clean, *sent)
    for table in ("tool_calls", "llm_requests", "findings"):
        query = f"from {table} order by all"
        assert drained(store).sql(query).equals(clean.sql(query))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_loads_what_was_received_and_frees_the_port(start, store, stop):
    receiver = start()
    receiver.post(export(1))
    os.killpg(receiver.process.pid, stop)
    said = receiver.process.communicate(timeout=30)[1]
    assert receiver.process.returncode == 0
    assert "Stopped" in said
    assert "Traceback" not in said
    socket.create_server(("127.0.0.1", receiver.port)).close()
    store.ingest([])
    assert calls_of(store) == 3


def spool_and_stop(start, store, *exports):
    receiver = start()
    with store.file.writing():
        for each in exports:
            receiver.post(each)
        receiver.process.terminate()
        assert "Still in the spool" in receiver.process.communicate(timeout=30)[1]
    return sorted(SPOOL.glob("*.batch"))


def test_a_damaged_spool_file_is_set_aside_and_the_rest_load(start, store):
    damaged = spool_and_stop(start, store, export(1), export(2), export(3))[1]
    damaged.write_bytes(damaged.read_bytes().replace(b"open", b"shut"))
    store.ingest([])
    assert calls_of(store) == 6
    assert [Path(path).name for path in store.rejects()["path"]] == [damaged.with_suffix(".failed").name]


def test_a_spool_waits_for_the_store_that_it_was_made_for(start, store):
    spool_and_stop(start, store, export(1))
    shutil.move(store.path, "first.duckdb")
    other = toolsift.open(store.path)
    other.ingest([])
    assert calls_of(other) == 0
    assert "earlier store" in other.rejects()["cause"].item()
    shutil.move("first.duckdb", store.path)
    store.ingest([])
    assert calls_of(store) == 3


def test_a_running_receiver_follows_new_settings_and_a_new_store(start, store):
    receiver = start()
    Path("toolsift.toml").write_text("[masking]\npatterns = ['EMP-\\d+']\n")
    store.path.unlink()
    numbers = iter(range(1, 10_000))

    def is_masked_in_the_new_store():
        receiver.post(export(next(numbers), who="EMP-12"))
        return '{"who":"[masked]"}' in toolsift.open(store.path).sql("select arguments from tool_calls")["arguments"]

    until(is_masked_in_the_new_store)
    assert receiver.process.poll() is None
