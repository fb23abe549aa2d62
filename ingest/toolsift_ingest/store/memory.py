"""Bounds what DuckDB holds while it writes. It spills the rest, but a text or a conversation cannot be split."""

from duckdb import DuckDBPyConnection

BASE_BYTES = 300 * 10**6
COPIES_OF_A_TEXT = 8
BYTES_PER_ROW = 4000
ROWS_IN_BASE = 50_000
LONG_TEXT_BYTES = 10**6  # From this size on, the store's `meta` notes its longest text.


def bound_memory(connection: DuckDBPyConnection, text_bytes: int, rows: int = 0) -> None:
    """`text_bytes` may have to be held at once, and `rows` are about to be analysed at once."""
    limit = BASE_BYTES + COPIES_OF_A_TEXT * text_bytes + BYTES_PER_ROW * max(0, rows - ROWS_IN_BASE)
    connection.execute(f"set memory_limit = '{limit}B'")
