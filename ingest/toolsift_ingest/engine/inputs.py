"""The files of one load: which parts of them are new, and what became of each."""

import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection
from msgspec import Struct, structs

from toolsift_ingest.read.files import split_file
from toolsift_ingest.read.locations import Found, Location, find_files, is_url, unreadable
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import Piece, PieceEnd, PieceReport
from toolsift_ingest.store.sources import RejectRow, Source, checksum, save_sources
from toolsift_ingest.stored import digest

REJECTS_REPORTED = 100
_REFUSALS_SHOWN = 10


class FileReport(Struct):
    """What became of the files. Those inside an archive count one by one."""

    rejected: int = 0
    rejects: list[RejectRow] = []  # The first few.
    formats: dict[str, int] = {}  # Files read, by format.
    unchanged: int = 0  # Files that were loaded before.
    empty: list[str] = []
    skipped: dict[str, str] = {}  # Files with no readable record, and why.


class _Reading(Struct):
    """A file while its pieces are read."""

    source: Source
    start: int = 0
    first_line: int = 0
    can_grow: bool = False
    pieces: int = 1
    reports: list[PieceReport] = []


class Inputs:
    def __init__(
        self, locations: Iterable[Location], store: Path, known: dict[str, Source], options: ReadOptions
    ) -> None:
        self.pieces: list[Piece] = []
        self.report = FileReport()
        self._options_hash = digest(msgspec.json.encode(options, order="sorted"))
        self._readings: dict[str, _Reading] = {}
        found = [file for location in locations for file in find_files(location, store)]
        self._named = {file.path for file in found if file.is_named}
        for file in {file.path: file for file in found}.values():
            if file.refusal:
                self.report.skipped[file.path] = file.refusal
                continue
            try:
                self._plan(file, known.get(file.path))
            except OSError as error:
                self.report.skipped[file.path] = unreadable(error)

    def _plan(self, file: Found, before: Source | None) -> None:
        source = Source(file.path, size=file.size, modified_ns=file.version, options_hash=self._options_hash)
        is_local_only = file.size is None or file.data is not None
        reading = _Reading(source, can_grow=not is_local_only and not is_url(file.path))
        revised_ns = time.time_ns() if before and before.options_hash not in (self._options_hash, None) else 0
        if file.size is None:
            source.options_hash, revised_ns = None, 0
        elif before and not revised_ns and not before.refusal:
            if (before.size, before.modified_ns) == (file.size, file.version):
                self.report.unchanged += 1
                return
            has_grown = reading.can_grow and file.size > (before.size or 0)
            if has_grown and before.resume_at and before.checksum == checksum(file.path, before.resume_at):
                source.format = before.format
                reading.start, reading.first_line = before.resume_at, before.resume_line or 0
        if is_local_only:
            pieces = [Piece(file.path, size=file.size or 0, is_local_only=True, data=file.data)]
        else:
            pieces = split_file(file.path, reading.start, file.size)
        reading.pieces, self._readings[file.path] = len(pieces), reading
        written_ns = time.time_ns() if is_local_only else file.version
        self.pieces += [structs.replace(piece, revised_ns=revised_ns, written_ns=written_ns) for piece in pieces]

    def finish(self, connection: DuckDBPyConnection, reports: Iterable[PieceReport]) -> None:
        """Record the files that these pieces complete, in the transaction that holds their last records."""
        sources: list[Source] = []
        rejects: list[RejectRow] = []
        first_lines: dict[str, int] = {}
        for report in reports:
            reading = self._readings[report.piece.path]
            reading.reports.append(report)
            if len(reading.reports) == reading.pieces:
                del self._readings[report.piece.path]
                rejects += self._complete(reading)
                members = [_member(reading.source, name, end) for name, end in report.end.members.items()]
                self._count(reading.source, members)
                sources += [reading.source, *members]
                first_lines[reading.source.path] = reading.first_line
        if sources:
            save_sources(connection, sources, rejects, first_lines)
        self.report.rejects += rejects[: REJECTS_REPORTED - len(self.report.rejects)]
        self.report.formats = dict(sorted(self.report.formats.items()))

    def _complete(self, reading: _Reading) -> list[RejectRow]:
        """Fill in the source from its pieces' reports, and return its rejects with their lines in the file."""
        source, line, rejects = reading.source, reading.first_line, []
        reports = sorted(reading.reports, key=lambda report: report.piece.start)
        if refusal := next((report.end.refusal for report in reports if report.end.refusal), None):
            source.refusal = refusal  # So the file is read again, also where only one piece of it failed.
            return []
        for report in reports:
            for reject in report.rejects:
                path = f"{source.path}/{reject.member}" if reject.member else source.path
                rejects.append((path, reject.line and line + reject.line, reject.cause))
            line += report.end.lines
            self.report.rejected += report.rejected
        source.format = source.format or next((report.end.format for report in reports if report.end.format), None)
        if reading.can_grow and (resume_at := reports[-1].end.resume_at):
            source.resume_at, source.resume_line, source.checksum = resume_at, line, checksum(source.path, resume_at)
        return rejects

    def _count(self, source: Source, members: list[Source]) -> None:
        report = self.report
        for file in members if members and not source.refusal else [source]:
            if file.refusal:
                report.skipped[file.path] = file.refusal
            elif file.format:
                report.formats[file.format] = report.formats.get(file.format, 0) + 1
            else:
                report.empty.append(file.path)

    def refusal(self) -> str | None:
        """Why the load fails: a file that the user named, or every file, held no readable record."""
        report = self.report
        refused = [path for path in report.skipped if path in self._named]
        if not refused and not (report.formats or report.unchanged or report.empty):
            refused = list(report.skipped)
        causes = "".join(f"{path}: {report.skipped[path].rstrip('.')}.\n" for path in refused[:_REFUSALS_SHOWN])
        return f"{causes}docs/sources.md lists the formats that toolsift reads." if causes else None


def _member(archive: Source, name: str, end: PieceEnd) -> Source:
    return Source(f"{archive.path}/{name}", end.format, refusal=end.refusal)
