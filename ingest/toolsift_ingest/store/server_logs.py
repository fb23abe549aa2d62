"""Brings an MCP log into one bundle with the traces that show the same calls, where no id ties them.

A link for every call would cost every store, so such calls are looked for among the derived ones.
"""

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest.match.server_logs import CLOCK_SLACK_NS, LONGEST_WAIT_NS
from toolsift_ingest.store import bundles
from toolsift_ingest.store.derived import new_ticket
from toolsift_ingest.store.insert import mark_unanalysed
from toolsift_ingest.store.tables import column, script


def find_pairs(connection: DuckDBPyConnection) -> list[bundles.Pair]:
    if not column(connection, "select 1 from calls where source = 'mcp' and trace_id is null limit 1"):
        return []
    return connection.execute(
        script("server_log_pairs"), [CLOCK_SLACK_NS // 10**9, LONGEST_WAIT_NS // 10**9]
    ).fetchall()


def join_pairs(connection: DuckDBPyConnection, pairs: list[bundles.Pair], prefixes: list[str]) -> int:
    """Returns the ticket under which the joined bundles wait to be analysed."""
    bundles.join(connection, pl.Series([], dtype=pl.Int64), pairs)
    ticket = new_ticket()
    for prefix in prefixes:
        mark_unanalysed(connection, prefix, "from touched_traces", ticket)
    return ticket
