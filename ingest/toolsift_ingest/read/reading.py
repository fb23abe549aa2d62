"""One pass over a piece: from its content, through the readers, to records and rejects."""

from collections.abc import Callable, Generator, Iterator
from typing import TypeAlias

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.archives import Archive
from toolsift_ingest.read.containers.content import Content, Layout, Part
from toolsift_ingest.read.containers.csv_rows import CsvRows, find_header
from toolsift_ingest.read.containers.delimited import Delimited
from toolsift_ingest.read.containers.json_values import JsonValues
from toolsift_ingest.read.containers.limits import MAX_UNDATED_RECORDS, MAX_UNKNOWN_RECORDS
from toolsift_ingest.read.containers.parquet_rows import ParquetRows
from toolsift_ingest.read.formats.reader import Document, Records
from toolsift_ingest.read.formats.recognition import Readers, Undated
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import STDIN, Piece, PieceEnd, Progress, Reject
from toolsift_ingest.records import Catalog, Record

Event: TypeAlias = Record | Reject | Progress | PieceEnd
_PROGRESS_BYTES = 2**20


class PieceReading:
    """Reads a file, or each file of an archive."""

    def __init__(
        self, piece: Piece, content: Content, options: ReadOptions, accept: Callable[[Record], None] | None
    ) -> None:
        self.piece = piece
        self.options = options
        self._content = content
        self._accept = accept
        self._has_defaults = (options.agent, options.server, options.at_ns) != (None, None, None)

    def run(self) -> Iterator[Event]:
        layout = self._content.layout
        if layout not in (Layout.ZIP, Layout.TAR):
            yield (yield from _FileReading(self, self._content).run())
            return
        archive, members = Archive(self._content, self.piece.size), {}
        for name, content in archive:
            members[name] = yield from _FileReading(self, content, name).run()
        if "" in members:  # The archive's files are the parts of one log.
            yield members[""]
        elif any(end.format and not end.refusal for end in members.values()):
            if archive.fault:
                yield Reject(0, str(archive.fault))
            yield PieceEnd(str(layout), members=members)
        else:
            causes = (f"{name}: {end.refusal}" for name, end in members.items() if end.refusal)
            yield PieceEnd(None, refusal=str(archive.fault) if archive.fault else next(causes, None))

    def progress(self) -> Progress:
        return Progress(self.piece.start + self._content.disk_bytes)

    def take(self, record: Record) -> BadRecord | None:
        if self._has_defaults:
            self._apply_defaults(record)
        if self._accept:
            try:
                self._accept(record)
            except BadRecord as fault:
                return fault
        return None

    def _apply_defaults(self, record: Record) -> None:
        options = self.options
        if isinstance(record, Catalog):
            record.server = record.server or options.server
            record.agent = record.agent or options.agent
            record.taken_ns = record.taken_ns or options.at_ns
            return
        for observation in (record, *record.steps):
            observation.given_agent = options.agent
            observation.started_ns = observation.started_ns or options.at_ns


class _FileReading:
    def __init__(self, outer: PieceReading, content: Content, member: str | None = None) -> None:
        self._outer = outer
        self._piece = outer.piece
        self._content = content
        self._member = member
        self._readers = Readers(outer.options)
        self._parts = self._find_parts()
        self._position = 0
        self._has_records = False
        self._first_reject: Reject | None = None
        # A file of no known format is refused once, not line by line, so its rejects wait until it is recognised.
        self._waiting: list[Reject] = []
        self._undated: list[tuple[int, Undated]] = []

    def _find_parts(self) -> JsonValues | Delimited | CsvRows | ParquetRows:
        content = self._content
        if content.layout is Layout.PARQUET:
            return ParquetRows(content)
        if header := find_header(content.head, self._outer.options.fields):
            return CsvRows(content, header)
        return JsonValues(content.chunks) if content.layout is Layout.JSON else Delimited(content)

    def run(self) -> Generator[Record | Reject | Progress, None, PieceEnd]:
        line = reported = 0
        for part in self._parts:
            line = part.line
            if part.offset - reported >= _PROGRESS_BYTES:
                reported = part.offset
                yield self._outer.progress()
            # Offsets order the records of pieces that are read apart, or on different days.
            self._position = max(self._position, self._piece.start + part.offset)
            yield from self._emit(self._read(part), line)
            if self._undated and self._readers.dates.is_known:
                yield from self._read_undated()
            if len(self._waiting) > MAX_UNKNOWN_RECORDS:
                break
        yield from self._read_undated()
        yield from self._emit(self._readers.finish(), line)
        if self._content.fault:
            yield from self._emit([self._content.fault], self._parts.count + 1)
        if self._is_recognised():
            yield from self._release_rejects()
        return self._end()

    def _read(self, part: Part) -> Records:
        data: bytes | Document | BadRecord = part.data
        if not isinstance(data, bytes):
            return [data] if isinstance(data, BadRecord) else self._readers.read_document(data)
        if self._content.layout in (Layout.FRAMES, Layout.PROTOBUF):
            return self._readers.read_message(data)
        return self._readers.read_json(data, is_one_value=self._content.layout is Layout.JSON)

    def _read_undated(self) -> Iterator[Record | Reject]:
        """The documents that waited for a line to show whether days or months come first."""
        undated, self._undated = self._undated, []
        for line, fault in undated:
            is_known = self._readers.dates.is_known
            yield from self._emit(self._readers.read_document(fault.document) if is_known else [fault.cause], line)

    def _emit(self, records: Records, line: int) -> Iterator[Record | Reject]:
        for record in records:
            if isinstance(record, Undated) and len(self._undated) < MAX_UNDATED_RECORDS:
                self._undated.append((line, record))
                continue
            fault = record if isinstance(record, BadRecord) else self._take(record)
            if fault is None:
                yield record  # type: ignore[misc]
                continue
            self._waiting.append(Reject(line, str(fault), self._member))
            self._first_reject = self._first_reject or self._waiting[-1]
            if len(self._waiting) > MAX_UNKNOWN_RECORDS:
                if not self._readers.used and not self._piece.layout:
                    return
                yield from self._release_rejects()
        if self._waiting and self._is_recognised():
            yield from self._release_rejects()

    def _take(self, record: Record) -> BadRecord | None:
        self._has_records = True
        if not isinstance(record, Catalog):
            record.position = self._position
            self._position += 1
        return self._outer.take(record)

    def _is_recognised(self) -> bool:
        return bool(self._has_records or self._piece.layout)

    def _release_rejects(self) -> list[Reject]:
        rejects, self._waiting = self._waiting, []
        return rejects

    def _end(self) -> PieceEnd:
        content, first = self._content, self._first_reject
        name = self._readers.used[0].name if self._readers.used else None
        if first and not self._is_recognised():
            return PieceEnd(name, refusal=str(content.fault) if content.fault else f"line {first.line}: {first.cause}")
        can_resume = content.is_plain and self._piece.path != STDIN and self._readers.is_stateless
        if can_resume and isinstance(self._parts, Delimited):
            return PieceEnd(name, self._parts.count, self._piece.start + self._parts.size)
        return PieceEnd(name, self._parts.count)
