"""The OTLP/HTTP application."""

import time
from collections.abc import Callable

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from toolsift_ingest.live.guard import refusal_of
from toolsift_ingest.live.receiver.intake import ENCODINGS, Intake, too_large
from toolsift_ingest.live.receiver.options import ReceiverOptions
from toolsift_ingest.live.receiver.replies import (
    JSON,
    LOGS,
    METRICS,
    PROTOBUF,
    TRACES,
    Refusal,
    Signal,
    accepted,
    refused,
)

PATHS = {"/v1/traces": TRACES, "/v1/logs": LOGS, "/v1/metrics": METRICS, "/api/public/otel/v1/traces": TRACES}
BODY_SECONDS = 60
THREADS = 4  # One decodes while the others wait for the disk.
BODIES_HELD = 2  # Bytes held for all waiting requests, as a multiple of the largest request.


class Endpoint:
    def __init__(self, options: ReceiverOptions, intake: Intake, warn: Callable[[str], None]) -> None:
        self.intake = intake
        self._options = options
        self._warn = warn
        self._threads = anyio.CapacityLimiter(THREADS)
        self._held_bytes = 0
        self._allowance = float(options.max_rate)
        self._allowed_at = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            response = await self._export(request, media_type)
        except Refusal as refusal:
            self._warn(f"Refused a request with {refusal.status}: {refusal}")
            response = refused(refusal, is_json=media_type != PROTOBUF)
        except ClientDisconnect:
            return
        except Exception as error:
            # Its message could quote the request. Memory runs short while another request is being refused.
            failure = Refusal(503 if isinstance(error, MemoryError) else 500, f"It failed: {type(error).__name__}.")
            self._warn(f"Could not read a request. {failure}")
            response = refused(failure, is_json=media_type != PROTOBUF)
        await response(scope, receive, send)

    async def _export(self, request: Request, media_type: str) -> Response:
        if refusal := refusal_of(request.headers, self._options.token):
            raise Refusal(*refusal)
        signal = PATHS.get(request.scope["path"])
        if signal is None:
            raise Refusal(404, "Post traces to /v1/traces and logs to /v1/logs.")
        if request.method != "POST":
            raise Refusal(405, "Exports are sent with POST.")
        if media_type not in (JSON, PROTOBUF):
            raise Refusal(415, f"Content-Type must be {PROTOBUF} or {JSON}.")
        encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
        if encoding not in ENCODINGS:
            raise Refusal(415, f"Content-Encoding must be one of {', '.join(ENCODINGS)}.")
        self._check_rate()
        if signal is METRICS:
            # An SDK sends every signal to one endpoint, and would log an error for each export that is refused.
            warning = "toolsift keeps no metrics. Set OTEL_METRICS_EXPORTER=none."
            return accepted(signal, media_type == JSON, warning=warning)
        return await self._store(request, signal, media_type == JSON, encoding)

    def _check_rate(self) -> None:
        now, rate = time.monotonic(), self._options.max_rate
        self._allowance = min(rate, self._allowance + (now - self._allowed_at) * rate)
        self._allowed_at = now
        if self._allowance < 1:
            raise Refusal(429, f"Over the limit of {rate:,} requests a second. Batch spans, or raise --max-rate.")
        self._allowance -= 1

    async def _store(self, request: Request, signal: Signal, is_json: bool, encoding: str) -> Response:
        limit, chunks, size = self._options.max_request_bytes, [], 0
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large(limit)
        try:
            with anyio.move_on_after(BODY_SECONDS) as waiting:
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size += len(chunk)
                    self._held_bytes += len(chunk)
                    if size > limit:
                        raise too_large(limit)
                    if self._held_bytes > BODIES_HELD * limit:
                        raise Refusal(503, "Too much is waiting to be read. Send it again shortly.")
            if waiting.cancelled_caught:
                raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} s.")
            causes = await anyio.to_thread.run_sync(
                self.intake.accept, signal, is_json, encoding, chunks, limiter=self._threads
            )
        finally:
            self._held_bytes -= size
        warning = "; ".join(cause for cause, _ in causes.most_common(3))
        if warning:
            self._warn(f"Left out part of a request: {warning}")
        return accepted(signal, is_json, causes.total(), warning)
