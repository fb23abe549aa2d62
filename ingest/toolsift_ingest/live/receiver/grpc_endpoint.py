"""The OTLP/gRPC server. Messages stay bytes, and go the same way as the bodies of OTLP/HTTP."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
from google.protobuf.message import Message

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.guard import address_of, listen, refusal_of
from toolsift_ingest.live.receiver.intake import Intake
from toolsift_ingest.live.receiver.limits import BODY_SECONDS, too_slow
from toolsift_ingest.live.receiver.replies import LOGS, METRICS, METRICS_DROPPED, TRACES, Refusal, Signal

SERVICES = {
    "opentelemetry.proto.collector.trace.v1.TraceService": TRACES,
    "opentelemetry.proto.collector.logs.v1.LogsService": LOGS,
    "opentelemetry.proto.collector.metrics.v1.MetricsService": METRICS,
}
# Every exporter retries UNAVAILABLE. The others are final, though Python's tries RESOURCE_EXHAUSTED again.
CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    408: grpc.StatusCode.DEADLINE_EXCEEDED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.UNAVAILABLE,
    500: grpc.StatusCode.INTERNAL,
    503: grpc.StatusCode.UNAVAILABLE,
}
THREADS = 8


def start_grpc(intake: Intake, port: int) -> tuple[grpc.Server, int]:
    """Returns the server, which stops if it is dropped, and its port."""
    host = intake.options.host
    listen(host, port, "--grpc-port").close()  # gRPC would not say why it cannot listen.
    handlers = [
        # To gRPC a stream of one message is a unary call, but the handler runs before the message is read.
        grpc.method_handlers_generic_handler(
            service, {"Export": grpc.stream_unary_rpc_method_handler(partial(_answer, intake, signal))}
        )
        for service, signal in SERVICES.items()
    ]
    options = [("grpc.max_receive_message_length", intake.options.max_request_bytes), ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(THREADS), handlers, options=options)
    try:
        port = server.add_insecure_port(address_of(host, port))
    except RuntimeError as error:
        raise ToolsiftError(f"Cannot listen on {host}:{port}. Check --host and --grpc-port.") from error
    server.start()
    return server, port


def _answer(intake: Intake, signal: Signal, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    try:
        reply = _export(intake, signal, messages, context)
    except Exception as error:
        refusal = intake.refuse(error, is_export=signal is not METRICS)
        context.abort(CODES[refusal.status], str(refusal))
    return reply.SerializeToString()


def _export(intake: Intake, signal: Signal, messages: Iterator[bytes], context: grpc.ServicerContext) -> Message:
    headers = {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}
    # No browser speaks gRPC without TLS, so the name that the sender used needs no check.
    if refusal := refusal_of(headers | {"host": "localhost"}, intake.options.token):
        raise Refusal(*refusal)
    intake.limits.check_rate()
    if signal is METRICS:
        return METRICS_DROPPED
    chunks = [_received(intake, messages, context)]
    size = len(chunks[0])
    try:
        intake.limits.hold(size)
        return intake.accept(signal, False, "identity", chunks)
    finally:
        intake.limits.release(size)


def _received(intake: Intake, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
    timer = threading.Timer(BODY_SECONDS, context.cancel)
    timer.start()
    try:
        return next(messages)
    except (StopIteration, grpc.RpcError):
        if timer.finished.is_set() or context.time_remaining() == 0:
            raise too_slow() from None
        # gRPC itself answers a message that is too large, and tells a handler no more than that none came.
        raise Refusal(413, f"It was cut short or too large. {intake.limits.too_large()}") from None
    finally:
        timer.cancel()
