"""The group step: makes partitions of whole conversations, each with all that its analysis needs of the store."""

from collections.abc import Iterable

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest import stored
from toolsift_ingest.engine.analyse import Partition
from toolsift_ingest.store import bundles
from toolsift_ingest.store.analyser import Analyser
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.scratch import Scratch
from toolsift_ingest.store.tables import column, query_frame, stage_frame, stage_hashes

# A partition has a fixed cost of about half a second, and is held in memory.
PARTITION_STEPS = 40_000
PARTITION_BYTES = 32 * 2**20
BYTES_PER_TOKEN = 4


def from_arrivals(
    connection: DuckDBPyConnection, analyser: Analyser, arrivals: Arrivals, traces: pl.DataFrame, count: int
) -> list[Partition]:
    """Up to `count` partitions of bundles that lie wholly in the arrivals, whose files they share."""
    tables = _other_tables(connection, analyser, "", arrivals.menus)
    shares = traces.with_columns(share=pl.col("bundle") % count).partition_by("share", include_key=False)
    return [Partition(share, arrivals.parts["observations"], arrivals.parts["texts"], tables) for share in shares]


def plan(connection: DuckDBPyConnection, traces: str, workers: int) -> list[pl.DataFrame]:
    """Divide a query's traces into slices that each make a partition, and that keep the workers busy."""
    [(steps,)] = connection.execute(
        f"select coalesce(sum(steps), 0) from observations semi join ({traces}) using (trace_key)"
    ).fetchall()
    if steps * 20 < PARTITION_STEPS:
        return bundles.slices(connection, traces, PARTITION_STEPS)
    [tokens_per_step] = column(
        connection, "select (select sum(tokens) from texts) / (select sum(steps) from observations)"
    )
    most = min(PARTITION_STEPS, PARTITION_BYTES / BYTES_PER_TOKEN / (tokens_per_step or 1))
    rounds = -(-steps // (most * workers))
    return bundles.slices(connection, traces, int(steps / (rounds * workers)) + 1)


def from_store(
    connection: DuckDBPyConnection, analyser: Analyser, prefix: str, planned: pl.DataFrame, scratch: Scratch
) -> Partition:
    """The bundles of the planned traces as they now stand, if they are still unanalysed."""
    stage_frame(connection, "planned_traces", planned.select("trace_key"))
    traces = query_frame(
        connection,
        f"from {prefix}unanalysed "
        f"where bundle in (select bundle from {prefix}unanalysed semi join planned_traces using (trace_key))",
    )
    bodies = bundles.bodies_of(connection, traces)
    observations = list(map(stored.decode, bodies["body"].to_list()))
    stage_hashes(connection, "wanted_texts", stored.text_hashes(observations))
    # Finding their rows first spares unpacking every text in the store.
    texts = query_frame(
        connection, "from texts where rowid in (select rowid from texts where text_hash in (from wanted_texts))"
    )
    tables = _other_tables(connection, analyser, prefix, stored.menu_hashes(observations))
    return Partition(traces, [scratch.put(bodies)], [scratch.put(texts)], tables)


def _other_tables(
    connection: DuckDBPyConnection, analyser: Analyser, prefix: str, menu_hashes: Iterable[int]
) -> dict[str, pl.DataFrame]:
    stage_hashes(connection, "named_menus", list(menu_hashes))
    connection.execute("""
        create or replace temp table partition_menus as
        from menus where menu_hash in (from named_menus union all select menu_hash from catalogs);
        create or replace temp table partition_definitions as
        from definitions where definition_hash in (select unnest(definition_hashes) from partition_menus)
    """)
    queries = {name: f"from {name}" for name in ("catalogs", "crowded_links")}
    queries |= {name: f"from partition_{name}" for name in ("menus", "definitions")}
    queries |= {name: f"from {prefix}{name} where {needed}" for name, needed in analyser.reused_tables().items()}
    return {name: query_frame(connection, query) for name, query in queries.items()}
