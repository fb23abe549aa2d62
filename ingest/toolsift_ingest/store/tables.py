"""Moves rows between Python and DuckDB in bulk."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection


@cache
def script(name: str) -> str:
    return (Path(__file__).parent / f"{name}.sql").read_text(encoding="utf-8")


class _ArrowStream:
    """Hands DuckDB a frame's buffers. Given the frame itself, it imports pyarrow and pandas."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def insert(connection: DuckDBPyConnection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Append rows whose values are in the table's order. A timestamp is given in microseconds."""
    if rows:
        connection.from_arrow(_stream(connection, table, rows)).insert_into(table)


def lend(connection: DuckDBPyConnection, name: str, like: str, rows: Sequence[Sequence[Any]]) -> None:
    """Let queries read rows as the view `name`, with the columns of the table `like`, without copying them."""
    connection.register(name, _stream(connection, like, rows))


def _stream(connection: DuckDBPyConnection, table: str, rows: Sequence[Sequence[Any]]) -> _ArrowStream:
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
    values = zip(*rows, strict=True) if rows else [()] * len(relation.columns)
    columns = zip(relation.columns, values, relation.types, strict=True)
    return _ArrowStream(pl.DataFrame([pl.Series(name, values, types[str(kind)]) for name, values, kind in columns]))


def stage(connection: DuckDBPyConnection, name: str, like: str, rows: Sequence[Sequence[Any]]) -> None:
    """Make a temporary table of rows, with the columns of the query `like`."""
    connection.execute(f"create or replace temp table {name} as {like} limit 0")
    insert(connection, name, rows)


def stage_hashes(connection: DuckDBPyConnection, name: str, hashes: Iterable[int]) -> None:
    stage(connection, name, "select 0::bigint as hash", list(zip(hashes)))


def column(connection: DuckDBPyConnection, query: str) -> list[Any]:
    return [value for (value,) in connection.execute(query).fetchall()]
