"""Reads files as records. What a file holds is known from its content, never from its name."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import Content, Layout, Part
from toolsift_ingest.read.containers.delimited import HEADER_BYTES, Delimited, measure_message
from toolsift_ingest.read.containers.json_values import JsonValues
from toolsift_ingest.read.containers.limits import MAX_UNKNOWN_RECORDS
from toolsift_ingest.read.formats.reader import Records
from toolsift_ingest.read.formats.recognition import Readers
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import Piece, PieceEnd, Progress, Reject
from toolsift_ingest.records import Catalog, Observation, Record

STDIN = "-"
PIECE_BYTES = 32 * 2**20
_PROGRESS_BYTES = 2**20
_SAMPLE_BYTES = 2**18  # Of the first records, from which the format of a large file is judged.


def split_file(path: str, start: int = 0) -> list[Piece]:
    """Pieces that can be read apart. `start` is an earlier `resume_at`; it is ignored if the file cannot be resumed."""
    size = Path(path).stat().st_size if path != STDIN and Path(path).is_file() else 0
    if start > size or (not start and size <= PIECE_BYTES):
        return [Piece(path)]
    with Path(path).open("rb") as stream:
        content = Content(stream)
        if not content.is_plain or content.layout is Layout.JSON:
            return [Piece(path)]
        starts = [start]
        if size - start > PIECE_BYTES and (content.layout is not Layout.LINES or _is_stateless(content)):
            starts += _find_cuts(stream, content.layout, start, size)
    if starts == [0]:
        return [Piece(path)]
    return [Piece(path, first, end, content.layout) for first, end in zip(starts, [*starts[1:], None], strict=True)]


def _is_stateless(content: Content) -> bool:
    readers = Readers(ReadOptions())
    for _, offset, data in islice(Delimited(content), MAX_UNKNOWN_RECORDS):
        if isinstance(data, BadRecord) or len(data) > PIECE_BYTES or (readers.used and offset > _SAMPLE_BYTES):
            break
        next(readers.read_json(data), None)
    return bool(readers.used) and all(reader.is_stateless for reader in readers.used)


def _find_cuts(stream: BinaryIO, layout: Layout, start: int, size: int) -> Iterator[int]:
    """Record boundaries that divide the rest of the file evenly."""
    piece_bytes = (size - start) // -((start - size) // PIECE_BYTES) + 1
    cut = start
    while (cut := _next_boundary(stream, layout, cut, cut + piece_bytes) or size) < size:
        yield cut


def _next_boundary(stream: BinaryIO, layout: Layout, boundary: int, target: int) -> int | None:
    if layout is Layout.LINES:
        stream.seek(target)
        while line := stream.readline(_PROGRESS_BYTES):
            if line.endswith(b"\n"):
                return stream.tell()
        return None
    while boundary < target:
        stream.seek(boundary)
        try:
            size = measure_message(stream.read(HEADER_BYTES), layout)
        except BadRecord:  # Reading the piece reports it.
            return None
        if size is None:
            return None
        boundary += size
    return boundary


def read_piece(
    piece: Piece, options: ReadOptions, accept: Callable[[Record], None] | None = None
) -> Iterator[Record | Reject | Progress | PieceEnd]:
    """Stream the piece's records. Bad content gives a `Reject` or a refusal; only a failure to read raises.

    `accept` gets each record first, and may raise BadRecord to have it rejected with its line.
    """
    with nullcontext(sys.stdin.buffer) if piece.path == STDIN else Path(piece.path).open("rb") as stream:
        if piece.start:
            stream.seek(piece.start)
        size = None if piece.end is None else piece.end - piece.start
        yield from _Reading(
            piece, Content(stream, size, Layout(piece.layout) if piece.layout else None), options, accept
        ).run()


class _Reading:
    """One pass over a piece."""

    def __init__(
        self, piece: Piece, content: Content, options: ReadOptions, accept: Callable[[Record], None] | None
    ) -> None:
        self._accept = accept
        self._piece = piece
        self._content = content
        self._options = options
        self._has_defaults = (options.agent, options.server, options.at_ns) != (None, None, None)
        self._readers = Readers(options)
        self._parts = JsonValues(content.chunks) if content.layout is Layout.JSON else Delimited(content)
        self._position = 0
        self._has_records = False
        self._first_reject: Reject | None = None
        # A file of no known format is refused once, not line by line, so its rejects wait until it is recognised.
        self._waiting: list[Reject] = []

    def run(self) -> Iterator[Record | Reject | Progress | PieceEnd]:
        line = reported = 0
        for part in self._parts:
            line = part.line
            if part.offset - reported >= _PROGRESS_BYTES:
                reported = part.offset
                yield Progress(self._piece.start + self._content.disk_bytes)
            # Offsets order the records of pieces that are read apart, or on different days.
            self._position = max(self._position, self._piece.start + part.offset)
            yield from self._finalise(self._read(part), line)
            if len(self._waiting) > MAX_UNKNOWN_RECORDS:
                break
        yield from self._finalise(self._readers.finish(), line)
        if self._content.fault:
            yield from self._finalise([self._content.fault], self._parts.count + 1)
        yield self._end()

    def _read(self, part: Part) -> Records:
        if isinstance(part.data, BadRecord):
            return [part.data]
        if self._content.layout in (Layout.FRAMES, Layout.PROTOBUF):
            return self._readers.read_message(part.data)
        return self._readers.read_json(part.data, is_one_value=self._content.layout is Layout.JSON)

    def _finalise(self, records: Records, line: int) -> Iterator[Record | Reject]:
        for record in records:
            fault = record if isinstance(record, BadRecord) else self._take(record)
            if fault is None:
                yield record  # type: ignore[misc]
                continue
            self._waiting.append(Reject(line, str(fault)))
            self._first_reject = self._first_reject or self._waiting[-1]
            if len(self._waiting) > MAX_UNKNOWN_RECORDS:
                if not self._is_recognised():
                    return
                yield from self._release_rejects()
        if self._waiting and self._is_recognised():
            yield from self._release_rejects()

    def _take(self, record: Record) -> BadRecord | None:
        self._has_records = True
        if not isinstance(record, Catalog):
            record.position = self._position
            self._position += 1
        if self._has_defaults:
            self._apply_defaults(record)
        if self._accept:
            try:
                self._accept(record)
            except BadRecord as fault:
                return fault
        return None

    def _is_recognised(self) -> bool:
        return bool(self._readers.used or self._piece.layout)

    def _release_rejects(self) -> list[Reject]:
        rejects, self._waiting = self._waiting, []
        return rejects

    def _apply_defaults(self, record: Catalog | Observation) -> None:
        options = self._options
        if isinstance(record, Catalog):
            record.server = record.server or options.server
            record.agent = record.agent or options.agent
            record.taken_ns = record.taken_ns or options.at_ns
            return
        for observation in (record, *record.steps):
            observation.given_agent = options.agent
            observation.started_ns = observation.started_ns or options.at_ns

    def _end(self) -> PieceEnd:
        used, first = self._readers.used, self._first_reject
        name = used[0].name if used else None
        if first and not (self._has_records or self._readers.read_count or self._piece.layout):
            fault = self._content.fault
            return PieceEnd(name, refusal=str(fault) if fault else f"line {first.line}: {first.cause}")
        can_resume = self._content.is_plain and self._piece.path != STDIN and all(each.is_stateless for each in used)
        if can_resume and isinstance(self._parts, Delimited):
            return PieceEnd(name, self._parts.count, self._piece.start + self._parts.size)
        return PieceEnd(name, self._parts.count)
