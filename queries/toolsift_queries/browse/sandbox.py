"""Runs a user's query in a process of its own, which can be killed and has its own DuckDB settings."""

from __future__ import annotations

import io
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import msgspec

from toolsift_ingest.errors import ToolsiftError
from toolsift_queries import runner
from toolsift_queries.window import LABELS, Filters, apply_scope

if TYPE_CHECKING:
    import polars as pl

ENGINE_BYTES = 1 << 30
PROCESS_BYTES = 3 << 30  # DuckDB's own limit does not count what one expression builds.
RESULT_BYTES = 50 << 20
STARTUP_SECONDS = 30

FILTERED_TABLES = ["tool_calls", "llm_requests", "findings", "conversations", "messages"]
# `meta` holds the fingerprint key; the others hold raw records and fingerprints.
PRIVATE_TABLES = {"meta", "observations", "links", "forgotten"}
# Most other table functions take a table or a file by a name that could be computed.
TABLE_FUNCTIONS = {"generate_series", "json_each", "json_tree", "range", "unnest"}
# A query plan shows the statistics of the tables in it.
PLANNING_FUNCTIONS = {"json_serialize_plan"}

PLAIN_TYPE = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT|FLOAT|DOUBLE|DECIMAL[(,)\d]+")

LOCKED_DOWN: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": f"{ENGINE_BYTES}B",
    "temp_directory": "",
    "threads": 2,
}


class Job(msgspec.Struct):
    path: str
    query: str
    filters: dict[str, Any]
    timezone: str
    rows: int
    seconds: float


def run_sandboxed(path: Path, query: str, filters: Filters, timezone: str, rows: int, seconds: float) -> pl.DataFrame:
    """The caller holds the store open for reading, so that no writer has it when the process starts."""
    import polars as pl

    job = msgspec.json.encode(Job(str(path), query, dict(filters), timezone, rows, seconds))
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, input=job, capture_output=True, timeout=seconds + STARTUP_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise _too_slow(seconds) from None
    if done.returncode == 2:
        raise ToolsiftError(done.stderr.decode(errors="replace"))
    if done.returncode == 3:
        raise _too_slow(seconds)
    if done.returncode:
        raise ToolsiftError("The query was stopped, most likely for the memory it took. Select less.")
    return pl.read_ipc_stream(io.BytesIO(done.stdout))


def _too_slow(seconds: float) -> ToolsiftError:
    return ToolsiftError(
        f"The query ran past {seconds:g} seconds. Narrow it, or use `toolsift sql`, which has no limit."
    )


def _answer(job: Job) -> pl.DataFrame:
    import polars  # noqa: F401  Imported now, so that it is not on the query's clock.

    with duckdb.connect(job.path, read_only=True, config=LOCKED_DOWN) as connection:
        apply_scope(connection, Filters(**job.filters), job.timezone)  # type: ignore[typeddict-item]
        if job.filters.keys() - {"timezone"}:
            _narrow_tables(connection)
        connection.execute("set enable_progress_bar = false; set timezone = 'UTC'; set lock_configuration = true")
        clock = threading.Timer(job.seconds, os._exit, [3])
        clock.daemon = True
        clock.start()
        answer = connection.sql(_checked(connection, _without_ending(job.query))).limit(job.rows)
        rows = runner.to_frame(answer.project(", ".join(_plain_columns(answer))))
    if rows.estimated_size() > RESULT_BYTES:
        raise ToolsiftError(f"The result is over {RESULT_BYTES >> 20} MB. Select fewer rows, or left(text, 200).")
    return rows


def _narrow_tables(connection: duckdb.DuckDBPyConnection) -> None:
    """Put a view that applies the window and filters in front of each documented table."""
    [(database,)] = connection.execute("select current_database()").fetchall()
    for table in FILTERED_TABLES:
        whole = f"{duckdb.ColumnExpression(database, 'main', table)}"
        columns = connection.sql(f"from {whole}").columns
        kept = [f"passes('{label}', {label})" for label in LABELS if label in columns]
        kept.append(
            "in_window(started_at)" if kept else "conversation_id in (select conversation_id from conversations)"
        )
        connection.execute(f"create temp view {table} as from {whole} where {' and '.join(kept)}")


def _plain_columns(answer: duckdb.DuckDBPyRelation) -> Iterator[str]:
    """Each column under a name of its own, and as text if a page or a CSV file could not hold its type."""
    for place, (name, kind) in enumerate(zip(answer.columns, answer.types, strict=True)):
        title = (f"{name}_{place + 1}" if name in answer.columns[:place] else name).replace('"', '""')
        value = f"#{place + 1}" if PLAIN_TYPE.fullmatch(str(kind)) else f"cast(#{place + 1} as varchar)"
        yield f'{value} as "{title}"'


def _without_ending(query: str) -> str:
    """A relation cannot be built on a query whose semicolon has a comment after it."""
    text = query.encode()  # Tokens are placed by byte.
    last = max((start for start, kind in duckdb.tokenize(query) if kind != duckdb.token_type.comment), default=0)
    return text[:last].decode() if text[last : last + 1] == b";" else query


def _checked(connection: duckdb.DuckDBPyConnection, query: str) -> str:
    """The query, if DuckDB's own parser finds one `select` in it that names only what may be read."""
    statements = connection.extract_statements(query)
    [(serialized,)] = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    tree = msgspec.json.decode(serialized)
    if len(statements) != 1 or tree["error"]:
        raise ToolsiftError("Only one select statement can run here: this page cannot change the store.")
    for node in _nodes(tree):
        if node.get("type") == "BASE_TABLE":
            name = node["table_name"]
            if name.lower() in PRIVATE_TABLES or not re.fullmatch(r"\w+", name):
                raise ToolsiftError(f"{name} cannot be read here. Only the store's tables of trace data can.")
        is_table_function = node.get("type") == "TABLE_FUNCTION"
        function = (node["function"] if is_table_function else node).get("function_name", "").lower()
        if function in PLANNING_FUNCTIONS or (is_table_function and function not in TABLE_FUNCTIONS):
            raise ToolsiftError(f"{function}() cannot run here. Only the store's tables of trace data can be read.")
    return query


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting.extend(node.values())
        elif isinstance(node, list):
            waiting.extend(node)


def _main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (PROCESS_BYTES, PROCESS_BYTES))
    try:
        rows = _answer(msgspec.json.decode(sys.stdin.buffer.read(), type=Job))
    except (duckdb.OutOfMemoryException, MemoryError):
        sys.exit(1)
    except Exception as error:  # Whatever went wrong, the person who asked is told, and no traceback.
        sys.stderr.write(str(error))
        sys.exit(2)
    rows.write_ipc_stream(sys.stdout.buffer)


if __name__ == "__main__":
    _main()
