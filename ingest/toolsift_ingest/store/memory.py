"""Bounds what DuckDB holds while it writes. It spills the rest, but one text or one conversation cannot be split."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from duckdb import DuckDBPyConnection

from toolsift_ingest.store.tables import column

BASE_BYTES = 340 * 10**6
COPIES_OF_A_TEXT = 8
BYTES_PER_ROW = 4000
ROWS_IN_BASE = 60_000
LONG_TEXT_BYTES = 10**6


def note_longest_text(connection: DuckDBPyConnection, size: int) -> None:
    if size > LONG_TEXT_BYTES and size > _longest_text(connection):
        connection.execute(
            f"delete from meta where name = 'longest_text'; insert into meta values ('longest_text', {size})"
        )
        bound_memory(connection)


def bound_memory(connection: DuckDBPyConnection, rows: int = 0) -> None:
    """`rows` are about to be analysed at once."""
    limit = BASE_BYTES + COPIES_OF_A_TEXT * _longest_text(connection) + BYTES_PER_ROW * max(0, rows - ROWS_IN_BASE)
    connection.execute(f"set memory_limit = '{limit}B'")


def _longest_text(connection: DuckDBPyConnection) -> int:
    return int(*column(connection, "select value from meta where name = 'longest_text'"))


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows form no cycles, and looking for cycles among so many takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
