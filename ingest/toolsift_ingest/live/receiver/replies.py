"""What a receiver answers, over HTTP or gRPC."""

from typing import Any, NamedTuple

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse


class Signal(NamedTuple):
    name: str
    response: Any
    rejected_field: str

    def accepted(self, rejected: int, warning: str) -> Message:
        partial = {self.rejected_field: rejected, "error_message": warning} if warning else None
        reply: Message = self.response(partial_success=partial)
        return reply


TRACES = Signal("traces", ExportTraceServiceResponse, "rejected_spans")
LOGS = Signal("logs", ExportLogsServiceResponse, "rejected_log_records")
METRICS = Signal("metrics", ExportMetricsServiceResponse, "rejected_data_points")
# An SDK sends every signal to one endpoint, and would log an error for each export that is refused.
METRICS_DROPPED = METRICS.accepted(0, "toolsift keeps no metrics. Set OTEL_METRICS_EXPORTER=none.")


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        """`status` is HTTP's."""
        super().__init__(message)
        self.status = status
