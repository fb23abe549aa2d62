"""What senders may ask of a receiver, over HTTP and gRPC together."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolsift_ingest.live.receiver.options import ReceiverOptions
from toolsift_ingest.live.receiver.replies import Refusal

BODY_SECONDS = 60
MAX_RECORDS = 100_000
BODIES_HELD = 2  # Bytes held for all waiting requests, as a multiple of the largest request.
READING_BYTES = 256 * 2**20  # Memory for reading any request,
READING_BYTES_PER_BYTE = 10  # and for each of its bytes.
SMALLER = "Send smaller batches (OTEL_BSP_MAX_EXPORT_BATCH_SIZE)"


class Limits:
    def __init__(self, options: ReceiverOptions) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._held_bytes = 0
        self._allowance = float(options.max_rate)
        self._allowed_at = time.monotonic()

    def check_rate(self) -> None:
        with self._lock:
            now, rate = time.monotonic(), self._options.max_rate
            self._allowance = min(rate, self._allowance + (now - self._allowed_at) * rate)
            self._allowed_at = now
            if self._allowance < 1:
                raise Refusal(429, f"Over the limit of {rate:,} requests a second. Batch spans, or raise --max-rate.")
            self._allowance -= 1

    def check_size(self, size: int) -> None:
        if size > self._options.max_request_bytes:
            raise self.too_large()

    def too_large(self) -> Refusal:
        size = f"The request is larger than the limit of {self._options.max_request_bytes >> 20} MiB, uncompressed"
        return Refusal(413, f"{size}. {SMALLER}, or raise --max-request-mb.")

    def hold(self, size: int) -> None:
        """Count bytes that wait to be read. Release them afterwards, even if this refuses them."""
        with self._lock:
            self._held_bytes += size
            if self._held_bytes > BODIES_HELD * self._options.max_request_bytes:
                raise Refusal(503, "Too much is waiting to be read. Send it again shortly.")

    def release(self, size: int) -> None:
        with self._lock:
            self._held_bytes -= size


def too_slow() -> Refusal:
    return Refusal(408, f"The body did not arrive within {BODY_SECONDS} s.")


@contextmanager
def memory_for_reading(size: int) -> Iterator[None]:
    """Millions of empty messages take a hundred times their size once parsed. Under this cap they raise MemoryError."""
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        used = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
        cap = used + READING_BYTES + READING_BYTES_PER_BYTE * size
        resource.setrlimit(resource.RLIMIT_DATA, (cap if soft < 0 else min(cap, soft), hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
    else:
        yield
