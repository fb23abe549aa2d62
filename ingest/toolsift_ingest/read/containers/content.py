"""A file's bytes, expanded and in UTF-8, and how its records are laid out."""

import codecs
import json
import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from typing import BinaryIO, NamedTuple

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.compression import Expander, find_codec

CHUNK_BYTES = 2**20
_HEAD_BYTES = 2**16


class Layout(StrEnum):
    LINES = "lines"
    JSON = "json"  # Values that span lines: one, several back to back, or an array.
    FRAMES = "frames"  # The Collector's: a 4-byte big-endian length before each message.
    PROTOBUF = "protobuf"


class Part(NamedTuple):
    """The bytes of one record, or why they cannot be had."""

    line: int
    offset: int
    data: bytes | BadRecord


_FIRST_FRAME = re.compile(rb"(?:\0{4})*[\0-\x08].{3}(?:\n|\{|\x28\xb5\x2f\xfd)", re.DOTALL)
# Protobuf starts with the byte of a line feed, as text may. Its other tags are bytes that text never holds.
_PROTOBUF_TAG = re.compile(rb"[\x01-\x08\x10-\x19]")
_ARRAY_OR_OPEN_OBJECT = re.compile(rb'\[\s*[\[\]{]|\{[^\n]*\n\s*["}]')
_FIRST_VALUE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t\r]*(?=(\{|\[\s*[\[\]{]))", re.MULTILINE)
_OTHER_FILES = (
    (rb"PK\x03\x04", "it is a zip archive; unpack it and load the folder"),
    (rb".{257}ustar", "it is a tar archive; unpack it and load the folder"),
    (rb"\xfd7zXZ|BZh[1-9]1AY|\x04\x22\x4d\x18", "it is compressed with xz, bzip2 or lz4; use gzip or zstd"),
    (rb"\x1f\x8b|\x28\xb5\x2f\xfd", "it is compressed twice; decompress it once"),
    (rb"PAR1", "it is a Parquet file; write its rows as JSON lines"),
    (rb".{8}DUCK|SQLite format 3", "it is a database, not a trace file"),
)


class Content:
    """Chunks of a stream from where it stands. A fault in the stream ends them, and is kept in `fault`."""

    def __init__(self, stream: BinaryIO, size: int | None = None, layout: Layout | None = None) -> None:
        self.disk_bytes = 0
        self.fault: BadRecord | None = None
        self.is_plain = True  # Its offsets are those of the file.
        self.expander = Expander()
        self.chunks = self._read(stream, size)
        self.layout = layout or self._unwrap()

    def _read(self, stream: BinaryIO, size: int | None) -> Iterator[bytes]:
        while chunk := stream.read(CHUNK_BYTES if size is None else min(CHUNK_BYTES, size - self.disk_bytes)):
            self.disk_bytes += len(chunk)
            yield chunk

    def _unwrap(self) -> Layout:
        head = self._peek()
        if codec := find_codec(head):
            head = self._convert(self.expander.expand(codec, self.chunks))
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
