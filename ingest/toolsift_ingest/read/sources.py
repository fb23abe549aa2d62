"""The tables `sources` and `rejects`: how far each file was read, and what in it could not be."""

import os
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias

from duckdb import DuckDBPyConnection
from msgspec import Struct
from msgspec.structs import astuple

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.pieces import STDIN, PieceReport
from toolsift_ingest.store.tables import insert, stage
from toolsift_ingest.stored import digest

SAMPLE_BYTES = 64 * 1024
RejectRow: TypeAlias = tuple[str, int, str]  # The file, the line and the cause.


class Source(Struct):
    """A row of the table `sources`."""

    path: str
    format: str | None = None
    size: int | None = None  # None for a stream, which can be read only once.
    modified_ns: int | None = None
    resume_at: int | None = None
    resume_line: int | None = None
    checksum: int | None = None
    options_hash: int | None = None
    refusal: str | None = None


def read_sources(connection: DuckDBPyConnection) -> dict[str, Source]:
    rows = connection.execute(f"select {', '.join(Source.__struct_fields__)} from sources").fetchall()
    return {row[0]: Source(*row) for row in rows}


def save_sources(
    connection: DuckDBPyConnection, sources: list[Source], rejects: list[RejectRow], first_lines: dict[str, int]
) -> None:
    """`first_lines` has the files that were read, each with the line after which its rejects are replaced."""
    stage(connection, "read_again", "select path, line from rejects", first_lines.items())
    connection.execute("""
        insert into read_again
        select member.path, 0
        from (
            select path from sources semi join read_again using (path) where format in ('zip', 'tar')
        ) as archive
        inner join sources as member on starts_with(member.path, archive.path || '/');

        delete from sources where path in (select path from read_again);

        delete from rejects using read_again
        where rejects.path = read_again.path and (rejects.line > read_again.line or read_again.line = 0)
    """)
    now_us = time.time_ns() // 1000
    insert(connection, "sources", [(*astuple(source), now_us) for source in sources])
    insert(connection, "rejects", rejects)


def checksum(path: str, end: int) -> int | None:
    """Tells a file that grew from another that took its name."""
    try:
        with Path(path).open("rb") as file:
            head = file.read(min(end, SAMPLE_BYTES))
            file.seek(max(0, end - SAMPLE_BYTES))
            return digest(head + file.read(min(end, SAMPLE_BYTES)))
    except OSError:
        return None


NOT_TRACES = frozenset({".git", ".venv", "node_modules", "__pycache__"})


class Reading(Struct):
    """A source while its pieces are read."""

    source: Source
    is_named: bool  # By the user, not found in a folder.
    start: int = 0
    first_line: int = 0
    pieces: int = 1
    reports: list[PieceReport] = []


def find_files(paths: Iterable[str | os.PathLike[str]], store: Path) -> Iterator[tuple[str, bool, str | None]]:
    """Each file, whether the user named it, and why it is skipped if it is."""
    for given in paths:
        path = Path(given).expanduser().absolute()
        if os.fspath(given) == STDIN:
            yield STDIN, True, None
        elif path.is_dir():
            yield from _walk(path.resolve(), store)
        elif path.exists():
            yield str(path.resolve() if path.is_file() else path), True, None
        else:
            raise ToolsiftError(f"{given}: no such file or folder. Check the path.")


def _walk(top: Path, store: Path) -> Iterator[tuple[str, bool, str | None]]:
    folders, visited = [str(top)], set()
    while folders:
        if (folder := os.path.realpath(folders.pop())) in visited:
            continue
        visited.add(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield folder, False, f"cannot be listed ({error.strerror})"
            continue
        below = []
        for entry in entries:
            if entry.path == str(store) or entry.path.startswith(f"{store}."):
                continue
            if entry.is_dir() and entry.name not in NOT_TRACES:
                below.append(entry.path)
            else:
                yield (
                    entry.path,
                    False,
                    None if entry.is_file() else "not a trace folder" if entry.is_dir() else "not a regular file",
                )
        folders += reversed(below)


def begin(path: str, is_named: bool, before: Source | None, options_hash: int) -> Reading | None:
    """Where to start reading a file, or None if it has not changed."""
    if path == STDIN or not Path(path).is_file():
        return Reading(Source(path), is_named)
    status = Path(path).stat()
    source = Source(path, size=status.st_size, modified_ns=status.st_mtime_ns, options_hash=options_hash)
    if before and before.options_hash == options_hash and not before.refusal:
        if (before.size, before.modified_ns) == (source.size, source.modified_ns):
            return None
        has_grown = before.resume_at and status.st_size > (before.size or 0)
        if has_grown and before.resume_at and before.checksum == checksum(path, before.resume_at):
            source.format = before.format
            return Reading(source, is_named, before.resume_at, before.resume_line or 0)
    return Reading(source, is_named)


def finish(reading: Reading) -> list[tuple[str, int, str]]:
    """Complete the source from its pieces' reports, and return its rejects with their lines in the file."""
    source, line, rejects = reading.source, reading.first_line, []
    reports = sorted(reading.reports, key=lambda report: report.piece.start)
    for report in reports:
        rejects += [(source.path, line + reject.line, reject.cause) for reject in report.rejects]
        line += report.end.lines
    if not reading.start and all(report.end.refusal for report in reports):
        source.refusal = reports[0].end.refusal
        return []
    source.format = source.format or next((report.end.format for report in reports if report.end.format), None)
    if source.size is not None and (resume_at := reports[-1].end.resume_at):
        source.resume_at, source.resume_line, source.checksum = resume_at, line, checksum(source.path, resume_at)
    return rejects


def save(connection: DuckDBPyConnection, readings: list[Reading], rejects: list[tuple[str, int, str]]) -> None:
    now = int(datetime.now(UTC).timestamp() * 10**6)
    starts = [(reading.source.path, reading.first_line) for reading in readings]
    stage(connection, "read_again", "select path, line from rejects", starts)
    connection.execute("""
        delete from sources where path in (select path from read_again);
        delete from rejects using read_again
        where rejects.path = read_again.path and (rejects.line > read_again.line or read_again.line = 0)
    """)
    insert(connection, "sources", [(*astuple(reading.source), now) for reading in readings])
    insert(connection, "rejects", rejects)
