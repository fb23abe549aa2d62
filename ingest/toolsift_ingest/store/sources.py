"""The tables `sources` and `rejects`: how far each file was read, and what in it could not be."""

import time
from pathlib import Path
from typing import TypeAlias

from duckdb import DuckDBPyConnection
from msgspec import Struct
from msgspec.structs import astuple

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
