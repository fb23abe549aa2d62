"""Turns the body of one export request into a synced spool file."""

import threading
import time
import zlib
from collections import Counter
from pathlib import Path

from toolsift_ingest.engine.batch import Sealer
from toolsift_ingest.errors import BadRecord
from toolsift_ingest.live.receiver.options import Destination, ReceiverOptions
from toolsift_ingest.live.receiver.replies import Refusal, Signal
from toolsift_ingest.live.receiver.spool import Spool, Spooled
from toolsift_ingest.read.containers.compression import Codec, Expander, find_codec
from toolsift_ingest.read.formats.otlp import read_export

ENCODINGS = ("identity", "gzip", "deflate", "zstd")
DEFLATE = Codec("deflate", (), zlib.decompressobj, 2**14)
SMALLEST_FILE_BYTES = 16 * 1024  # What a file counts as at least, so that their number is bounded too.
RECOUNT_SECONDS = 0.5
CAUSES_KEPT = 10
MAX_RECORDS = 100_000
SMALLER = "Send smaller batches (OTEL_BSP_MAX_EXPORT_BATCH_SIZE)"


def too_large(limit: int) -> Refusal:
    size = f"The request is larger than the limit of {limit >> 20} MiB, uncompressed"
    return Refusal(413, f"{size}. {SMALLER}, or raise --max-request-mb.")


class Intake:
    """Requests are decoded one at a time, which bounds memory, and synced side by side."""

    def __init__(self, options: ReceiverOptions, destination: Destination) -> None:
        self._options = options
        self._destination = destination
        self._spool = Spool(Path(destination.spool), destination.key)
        self._sealer = Sealer(destination.key, destination.masking)
        self._decoding = threading.Lock()
        self._spooled_bytes = 0
        self._counted_at = float("-inf")

    def accept(self, signal: Signal, is_json: bool, encoding: str, chunks: list[bytes]) -> Counter[str]:
        """Returns why records were left out, and how many for each cause."""
        try:
            with self._decoding:
                self._check_room()
                try:
                    causes = self._seal(signal, is_json, self._expanded(encoding, chunks))
                    steps, batch = self._sealer.steps, self._sealer.take()
                except BaseException:
                    self._sealer = Sealer(self._destination.key, self._destination.masking)
                    raise
            if steps or causes:
                size = self._spool.write(Spooled(batch, list(causes)[:CAUSES_KEPT]), steps)
                self._spooled_bytes += max(size, SMALLEST_FILE_BYTES)
        except BadRecord as error:
            raise Refusal(400, f"The body is not an OTLP export of {signal.name}: {error}.") from error
        except MemoryError:
            raise Refusal(413, f"Reading the request takes more memory than a receiver may use. {SMALLER}.") from None
        except OSError as error:
            raise Refusal(503, f"The spool cannot be written ({error.strerror}). Free space or fix it.") from error
        return causes

    def _check_room(self) -> None:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._spooled_bytes = sum(max(file.size, SMALLEST_FILE_BYTES) for file in self._spool.waiting())
            self._counted_at = time.monotonic()
        if self._spooled_bytes >= self._options.max_spool_bytes:
            raise Refusal(503, "The spool is full (--max-spool-mb): the store is locked or cannot keep up.")

    def _expanded(self, encoding: str, chunks: list[bytes]) -> bytes:
        body = b"".join(chunks)
        if encoding == "identity" or not body:
            return body
        codec = DEFLATE if encoding == DEFLATE.name else find_codec(body)
        if codec is None:
            raise BadRecord(f"it is not {encoding} data")
        pieces, size = [], 0
        for piece in Expander().expand(codec, [body]):
            pieces.append(piece)
            size += len(piece)
            if size > self._options.max_request_bytes:
                raise too_large(self._options.max_request_bytes)
        return b"".join(pieces)

    def _seal(self, signal: Signal, is_json: bool, body: bytes) -> Counter[str]:
        causes: Counter[str] = Counter()
        for count, record in enumerate(read_export(signal.name, is_json, body)):
            if count == MAX_RECORDS:
                raise Refusal(413, f"The request holds more than the limit of {MAX_RECORDS:,} records. {SMALLER}.")
            try:
                if isinstance(record, BadRecord):
                    raise record
                self._sealer.add(record)
            except BadRecord as error:
                causes[str(error)] += 1
        return causes
