"""OTLP/HTTP responses, in the encoding of the request."""

from typing import Any, NamedTuple

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.responses import Response

JSON = "application/json"
PROTOBUF = "application/x-protobuf"
# Exporters give up on a batch after some ten seconds, so a longer wait would lose it.
RETRY_SECONDS = 1
STATUS_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    405: {"Allow": "POST"},
    429: {"Retry-After": str(RETRY_SECONDS)},
    503: {"Retry-After": str(RETRY_SECONDS)},
}


class Signal(NamedTuple):
    name: str
    response: Any
    rejected_field: str


TRACES = Signal("traces", ExportTraceServiceResponse, "rejected_spans")
LOGS = Signal("logs", ExportLogsServiceResponse, "rejected_log_records")
METRICS = Signal("metrics", ExportMetricsServiceResponse, "rejected_data_points")


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def accepted(signal: Signal, is_json: bool, rejected: int = 0, warning: str = "") -> Response:
    partial = {signal.rejected_field: rejected, "error_message": warning} if warning else None
    return _reply(200, signal.response(partial_success=partial), is_json)


def refused(refusal: Refusal, is_json: bool) -> Response:
    return _reply(refusal.status, Status(message=str(refusal)), is_json)


def _reply(status: int, message: Message, is_json: bool) -> Response:
    body = MessageToJson(message, indent=None) if is_json else message.SerializeToString()
    return Response(body, status, STATUS_HEADERS.get(status), JSON if is_json else PROTOBUF)
