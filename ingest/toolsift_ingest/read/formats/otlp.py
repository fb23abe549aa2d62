"""One OTLP export request, whose signal and encoding are known."""

from toolsift_ingest.read.formats.otlp_json import read_json_request
from toolsift_ingest.read.formats.otlp_protobuf import read_protobuf_logs, read_protobuf_traces
from toolsift_ingest.read.formats.reader import Records


def read_export(signal: str, is_json: bool, body: bytes) -> Records:
    """The observations of a request for "traces" or "logs", and a `BadRecord` for each record that cannot be read.

    Raises `BadRecord` if the body is no such request.
    """
    if is_json:
        return read_json_request(body)
    return read_protobuf_traces(body) if signal == "traces" else read_protobuf_logs(body)
