"""Runs this package's SQL files, each named by its path without the ending: `usage/tools`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection

ROOT = Path(__file__).parent


@cache
def sql_text(name: str) -> str:
    return (ROOT / f"{name}.sql").read_text(encoding="utf-8")


def run(connection: DuckDBPyConnection, name: str, **variables: Any) -> DuckDBPyConnection:
    """Run a file of one or more statements. It reads each variable with `getvariable('name')`."""
    set_variables(connection, **variables)
    return connection.execute(sql_text(name))


def frame(connection: DuckDBPyConnection, name: str, **variables: Any) -> pl.DataFrame:
    return to_frame(run(connection, name, **variables))


def to_frame(result: DuckDBPyConnection) -> pl.DataFrame:
    """DuckDB sums integers into 128 bits, which would reach users as decimals."""
    import polars as pl

    sums = [name for name, kind, *_ in result.description or [] if str(kind) == "HUGEINT"]
    return result.pl().cast(dict.fromkeys(sums, pl.Int64))


def set_variables(connection: DuckDBPyConnection, **variables: Any) -> None:
    for name, value in variables.items():
        connection.execute(f'set variable "{name}" = ?', [value])
