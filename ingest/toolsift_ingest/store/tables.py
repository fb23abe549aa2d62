"""Moves rows between Python and DuckDB in bulk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

if TYPE_CHECKING:
    import polars as pl

ROWS_AT_ONCE = 2048  # They stay in the processor's cache while they are turned into columns.
Tuples = Iterable[Sequence[Any]]


@cache
def script(name: str) -> str:
    return (Path(__file__).parent / f"{name}.sql").read_text(encoding="utf-8")


class _ArrowStream:
    """Hands DuckDB a frame's buffers. Given the frame itself, it imports pyarrow and pandas."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


class Columns:
    """Rows on their way into a table. Their values are in the table's order, with a timestamp in microseconds."""

    def __init__(self, connection: DuckDBPyConnection, table: str) -> None:
        import polars as pl

        types = {
            "BIGINT": pl.Int64(),
            "BIGINT[]": pl.List(pl.Int64),
            "BLOB": pl.Binary(),
            "BOOLEAN": pl.Boolean(),
            "DOUBLE": pl.Float64(),
            "INTEGER": pl.Int32(),
            "TIMESTAMP": pl.Datetime("us"),
            "VARCHAR": pl.String(),
        }
        relation = connection.table(table)
        self._schema = [(name, types[str(kind)]) for name, kind in zip(relation.columns, relation.types, strict=True)]
        self._connection, self._table = connection, table
        self._frames: list[pl.DataFrame] = []

    def extend(self, rows: Tuples) -> None:
        """Leaves the connection alone, so another thread may be using it."""
        import polars as pl

        rest = iter(rows)
        while some := list(islice(rest, ROWS_AT_ONCE)):
            columns = zip(self._schema, zip(*some, strict=True), strict=True)
            self._frames.append(pl.DataFrame([pl.Series(name, values, kind) for (name, kind), values in columns]))

    def __len__(self) -> int:
        return sum(map(len, self._frames))

    def insert(self) -> None:
        import polars as pl

        if self._frames:
            insert_frame(self._connection, self._table, pl.concat(self._frames))
            self._frames.clear()


def insert(connection: DuckDBPyConnection, table: str, rows: Tuples) -> None:
    if rows:
        columns = Columns(connection, table)
        columns.extend(rows)
        columns.insert()


def insert_frame(connection: DuckDBPyConnection, table: str, frame: pl.DataFrame) -> None:
    if frame.height:
        connection.from_arrow(_ArrowStream(frame)).insert_into(table)


def query_frame(connection: DuckDBPyConnection, query: str, parameters: Sequence[Any] | None = None) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame(connection.sql(query, params=parameters))


def show_frame(connection: DuckDBPyConnection, name: str, frame: pl.DataFrame) -> None:
    """Let queries read a frame where it lies."""
    connection.register(name, _ArrowStream(frame))


def stage_frame(connection: DuckDBPyConnection, name: str, frame: pl.DataFrame) -> None:
    """Copy a frame into a temporary table, which tells the planner its size."""
    show_frame(connection, "staged", frame)
    connection.execute(f"create or replace temp table {name} as from staged")
    connection.unregister("staged")


def stage(connection: DuckDBPyConnection, name: str, like: str, rows: Tuples) -> None:
    """Make a temporary table of rows, with the columns of the query `like`."""
    connection.execute(f"create or replace temp table {name} as {like} limit 0")
    insert(connection, name, rows)


def stage_hashes(connection: DuckDBPyConnection, name: str, hashes: Iterable[int]) -> None:
    stage(connection, name, "select 0::bigint as hash", zip(hashes))


def column(connection: DuckDBPyConnection, query: str) -> list[Any]:
    return [value for (value,) in connection.execute(query).fetchall()]
