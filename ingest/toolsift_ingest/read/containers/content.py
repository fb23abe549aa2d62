"""A file's bytes, expanded and in UTF-8, and how its records are laid out."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.compression import Expander, find_codec
from toolsift_ingest.read.containers.limits import MAX_RECORD_BYTES, TOO_LARGE_TO_HOLD

CHUNK_BYTES = 2**20
_HEAD_BYTES = 2**16


class Layout(StrEnum):
    LINES = "lines"
    JSON = "json"  # Values that span lines: one, several back to back, or an array.
    FRAMES = "frames"  # The Collector's: a 4-byte big-endian length before each message.
    PROTOBUF = "protobuf"
    PARQUET = "parquet"
    SQLITE = "sqlite"
    ZIP = "zip"
    TAR = "tar"

    @property
    def is_delimited(self) -> bool:
        """Whether a record's end can be found without reading those before it."""
        return self in (Layout.LINES, Layout.FRAMES, Layout.PROTOBUF)


class Part(NamedTuple):
    """The bytes of one record or a table's row, or why it cannot be had."""

    line: int
    offset: int
    data: bytes | dict[str, Any] | BadRecord


_FIRST_FRAME = re.compile(rb"(?:\0{4})*[\0-\x08].{3}(?:\n|\{|\x28\xb5\x2f\xfd)", re.DOTALL)
# Protobuf starts with the byte of a line feed, as text may. Its other tags are bytes that text never holds.
_PROTOBUF_TAG = re.compile(rb"[\x01-\x08\x10-\x19]")
_ARRAY_OR_OPEN_OBJECT = re.compile(rb'\[\s*[\[\]{]|\{[^\n]*\n\s*["}]')
_FIRST_VALUE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t\r]*(?=(\{|\[\s*[\[\]{]))", re.MULTILINE)
_SIGNATURES = (
    (rb"PK\x03\x04|PK\x05\x06", Layout.ZIP),
    (rb".{257}ustar(?:\x0000|  \0)", Layout.TAR),
    (rb"PAR1", Layout.PARQUET),
    (rb"SQLite format 3\0", Layout.SQLITE),
)
_OTHER_FILES = (
    (rb"\xfd7zXZ|BZh[1-9]1AY|\x04\x22\x4d\x18", "it is compressed with xz, bzip2 or lz4; use gzip or zstd"),
    (rb"\x1f\x8b|\x28\xb5\x2f\xfd", "it is compressed twice; decompress it once"),
    (rb"\xd0\xcf\x11\xe0", "it is a workbook or another Office file; save its sheet as CSV UTF-8"),
    (rb".{8}DUCK", "it is a database, not a trace file"),
)


class ChunkStream(io.RawIOBase, BinaryIO):
    """Chunks, for a library that wants a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class Content:
    """Chunks of a stream from where it stands. A fault in the stream ends them, and is kept in `fault`."""

    def __init__(self, stream: BinaryIO, size: int | None = None, layout: Layout | None = None) -> None:
        self.disk_bytes = 0
        self.fault: BadRecord | None = None
        self.is_plain = True  # Its offsets are those of the file.
        self.expander = Expander()
        self.head = b""  # The first bytes, where they may be text and the layout was not given.
        self._stream = stream
        self.chunks = self._read(stream, size)
        self.layout = layout or self._unwrap()

    def seekable(self) -> BinaryIO:
        """The whole content, for a layout whose index is at its end."""
        if self.is_plain and type(self._stream) in (io.BufferedReader, io.BytesIO) and self._stream.seekable():
            return self._stream
        held = io.BytesIO()
        for chunk in self.chunks:
            held.write(chunk)
            if held.tell() > MAX_RECORD_BYTES:
                raise BadRecord(TOO_LARGE_TO_HOLD)
        return held

    @property
    def local_path(self) -> str | None:
        """Where the content is a file of its own on this machine."""
        is_file = self.is_plain and isinstance(getattr(self._stream, "raw", None), io.FileIO)
        return self._stream.name if is_file and isinstance(self._stream.name, str) and self._stream.seekable() else None

    def watch(self, through: Callable[[Iterator[bytes]], Iterator[bytes]]) -> None:
        """Pass the chunks through a check, which ends them by raising `BadRecord`."""
        self.chunks = self._until_fault(through(self.chunks))

    def _read(self, stream: BinaryIO, size: int | None) -> Iterator[bytes]:
        while chunk := stream.read(CHUNK_BYTES if size is None else min(CHUNK_BYTES, size - self.disk_bytes)):
            self.disk_bytes += len(chunk)
            yield chunk

    def _unwrap(self) -> Layout:
        head = self._peek()
        if codec := find_codec(head):
            head = self._convert(self.expander.expand(codec, self.chunks))
        for signature, layout in _SIGNATURES:
            if re.match(signature, head, re.DOTALL):
                return layout
        for signature, cause in _OTHER_FILES:
            if re.match(signature, head, re.DOTALL):
                self.chunks, self.fault = iter(()), BadRecord(cause)
                return Layout.LINES
        if _FIRST_FRAME.match(head):
            return Layout.FRAMES
        encoding = json.detect_encoding(head)
        if not encoding.startswith("utf-8"):
            head = self._convert(_recode(self.chunks, encoding))
        elif head.startswith(b"\n") and _PROTOBUF_TAG.search(head[:512]):
            return Layout.PROTOBUF
        self.head = head
        first = _FIRST_VALUE.search(head)
        return Layout.JSON if first and _ARRAY_OR_OPEN_OBJECT.match(head, first.end()) else Layout.LINES

    def _convert(self, chunks: Iterator[bytes]) -> bytes:
        self.is_plain = False
        self.chunks = self._until_fault(chunks)
        return self._peek()

    def _until_fault(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from chunks
        except BadRecord as fault:
            self.fault = self.fault or fault

    def _peek(self) -> bytes:
        head = b""
        for chunk in self.chunks:
            head += chunk
            if len(head) >= _HEAD_BYTES:
                break
        self.chunks = chain([head], self.chunks)
        return head[:_HEAD_BYTES]


def _recode(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    for text in codecs.iterdecode(chunks, encoding, errors="replace"):
        yield text.encode()
