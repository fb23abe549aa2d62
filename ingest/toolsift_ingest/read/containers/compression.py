"""gzip and zstd, expanded a little at a time."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import zstandard

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.limits import FREE_EXPANDED_BYTES, MAX_EXPANSION, TOO_EXPANDED


class Codec(NamedTuple):
    name: str
    signatures: tuple[bytes, ...]
    new_decoder: Callable[[], Any]
    step_bytes: int  # This much input gives at most about 16 MB.


_CODECS = (
    Codec("gzip", (b"\x1f\x8b",), lambda: zlib.decompressobj(wbits=31), 2**14),
    # pzstd starts its files with a skippable frame.
    Codec(
        "zstd", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), lambda: zstandard.ZstdDecompressor().decompressobj(), 2**9
    ),
)


def find_codec(head: bytes) -> Codec | None:
    return next((codec for codec in _CODECS if head.startswith(codec.signatures)), None)


class Expander:
    """Expands the compressed data of one file, be it one stream or many messages, within the limit."""

    def __init__(self) -> None:
        self._compressed_bytes = 0
        self._expanded_bytes = 0

    @property
    def is_over_limit(self) -> bool:
        return self._expanded_bytes > max(FREE_EXPANDED_BYTES, self._compressed_bytes * MAX_EXPANSION)

    def expand(self, codec: Codec, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Gives all that precedes a fault, then raises. The libraries' file readers take a cut zstd for a whole one."""
        decoder = None
        for chunk in chunks:
            for start in range(0, len(chunk), codec.step_bytes):
                data = chunk[start : start + codec.step_bytes]
                self._compressed_bytes += len(data)
                while data := data if decoder else data.lstrip(b"\0"):  # Zeros may pad the end of a member.
                    decoder = decoder or codec.new_decoder()
                    yield self._decompress(codec, decoder, data)
                    data, decoder = (decoder.unused_data, None) if decoder.eof else (b"", decoder)
        if decoder:
            raise BadRecord(f"the {codec.name} data is cut short")

    def _decompress(self, codec: Codec, decoder: Any, data: bytes) -> bytes:
        try:
            expanded: bytes = decoder.decompress(data)
        except (zlib.error, zstandard.ZstdError):
            raise BadRecord(f"the {codec.name} data is damaged; nothing after this point was read") from None
        self._expanded_bytes += len(expanded)
        if self.is_over_limit:
            raise BadRecord(TOO_EXPANDED)
        return expanded
