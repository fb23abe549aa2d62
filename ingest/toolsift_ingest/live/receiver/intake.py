"""Turns the body of one export request into a synced spool file, and keeps a record of what is left out."""

import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from google.protobuf.message import Message

from toolsift_ingest.engine.batch import BatchBuilder
from toolsift_ingest.errors import BadRecord
from toolsift_ingest.live.receiver.limits import MAX_RECORDS, SMALLER, Limits, memory_for_reading
from toolsift_ingest.live.receiver.options import Destination, ReceiverOptions
from toolsift_ingest.live.receiver.replies import Refusal, Signal
from toolsift_ingest.live.receiver.spool import Spool, Spooled
from toolsift_ingest.masking import Masker
from toolsift_ingest.read.containers.compression import Codec, Expander, find_codec
from toolsift_ingest.read.formats.otlp import read_export

ENCODINGS = ("identity", "gzip", "deflate", "zstd")
DEFLATE = Codec("deflate", (), zlib.decompressobj, 2**14)
SMALLEST_FILE_BYTES = 16 * 1024  # What a file counts as at least, so that their number is bounded too.
RECOUNT_SECONDS = 0.5
CAUSES_KEPT = 10


class Intake:
    """Requests are decoded one at a time, which bounds memory, and synced side by side."""

    def __init__(self, options: ReceiverOptions, destination: Destination, warn: Callable[[str], None]) -> None:
        self.options = options
        self.limits = Limits(options)
        self._warn = warn
        self._decoding = threading.Lock()
        self._refusals: dict[tuple[str, int], str | None] = {}  # By day and status. None once it is in the spool.
        self.send_to(destination)

    def send_to(self, destination: Destination) -> None:
        with self._decoding:
            self._destination = destination
            self._spool = Spool(Path(destination.spool), destination.key)
            self._masker = Masker(destination.masking)
            self._builder = self._new_builder()
            self._spooled_bytes, self._counted_at = 0, float("-inf")

    def accept(self, signal: Signal, is_json: bool, encoding: str, chunks: list[bytes]) -> Message:
        """Returns the reply, once the request is on disk. Empties `chunks`."""
        try:
            with self._decoding:
                self._check_room()
                body = self._expanded(encoding, chunks)
                try:
                    with memory_for_reading(len(body)):
                        causes = self._read(signal, is_json, body)
                    steps, batch, spool = self._builder.steps, self._builder.take(), self._spool
                except BaseException:
                    self._builder = self._new_builder()
                    raise
            if steps or causes:
                rejects = [self._dated(cause) for cause, _ in causes.most_common(CAUSES_KEPT)]
                self._spooled_bytes += max(spool.write(Spooled(batch, rejects), steps), SMALLEST_FILE_BYTES)
        except BadRecord as error:
            raise Refusal(400, f"The body is not an OTLP export of {signal.name}: {error}.") from error
        except MemoryError:
            raise Refusal(413, f"Reading the request takes more memory than a receiver may use. {SMALLER}.") from None
        except OSError as error:
            raise Refusal(503, f"The spool cannot be written ({error.strerror}). Free space or fix it.") from error
        self._spool_refusals()
        if warning := "; ".join(cause for cause, _ in causes.most_common(3)):
            self._warn(f"Left out part of a request: {self._masker.label(warning)}")
        return signal.accepted(causes.total(), warning)

    def refuse(self, error: Exception, *, is_export: bool) -> Refusal:
        """Tell the user why a request failed. The store is told too if it was an export, whose spans may be lost."""
        if not isinstance(error, Refusal):
            # Its message could quote the request. Memory runs short while another request is being refused.
            error = Refusal(503 if isinstance(error, MemoryError) else 500, f"It failed: {type(error).__name__}.")
        self._warn(f"Refused a request with {error.status}: {self._masker.label(str(error))}")
        if is_export:
            cause = self._dated(f"one or more requests were refused with {error.status}: {error}")
            self._refusals.setdefault((cause[:10], error.status), cause)
            self._spool_refusals()
        return error

    def _spool_refusals(self) -> None:
        """On a full disk they wait for the next request."""
        if waiting := {key: cause for key, cause in self._refusals.copy().items() if cause}:
            with suppress(OSError):
                self._spool.write(Spooled(self._new_builder().take(), list(waiting.values())), 0)
                self._refusals.update(dict.fromkeys(waiting))

    def _dated(self, cause: str) -> str:
        return f"{datetime.now(UTC).date()}: {self._masker.label(cause)}"

    def _new_builder(self) -> BatchBuilder:
        return BatchBuilder(self._destination.key, self._destination.masking)

    def _check_room(self) -> None:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._spooled_bytes = sum(max(file.size, SMALLEST_FILE_BYTES) for file in self._spool.waiting())
            self._counted_at = time.monotonic()
        if self._spooled_bytes >= self.options.max_spool_bytes:
            raise Refusal(503, "The spool is full (--max-spool-mb): the store is locked or cannot keep up.")

    def _expanded(self, encoding: str, chunks: list[bytes]) -> bytes:
        body = b"".join(chunks)
        chunks.clear()
        if encoding == "identity" or not body:
            return body
        codec = DEFLATE if encoding == DEFLATE.name else find_codec(body)
        if codec is None:
            raise BadRecord(f"it is not {encoding} data")
        pieces, size = [], 0
        for piece in Expander().expand(codec, [body]):
            pieces.append(piece)
            self.limits.check_size(size := size + len(piece))
        return b"".join(pieces)

    def _read(self, signal: Signal, is_json: bool, body: bytes) -> Counter[str]:
        """Returns why records were left out, and how many for each cause."""
        causes: Counter[str] = Counter()
        for count, record in enumerate(read_export(signal.name, is_json, body)):
            if count == MAX_RECORDS:
                raise Refusal(413, f"The request holds more than the limit of {MAX_RECORDS:,} records. {SMALLER}.")
            try:
                if isinstance(record, BadRecord):
                    raise record
                self._builder.add(record)
            except BadRecord as error:
                causes[str(error)] += 1
        return causes
