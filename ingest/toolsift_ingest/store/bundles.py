"""Groups traces into bundles. Traces that share an id are in one bundle, so a bundle holds whole conversations."""

from collections.abc import Iterator

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest import stored
from toolsift_ingest.match.links import MAX_TRACES_PER_LINK, Groups
from toolsift_ingest.store.tables import insert_frame, query_frame, script, stage_frame

Pair = tuple[int, int]  # Two trace keys.
ALL_TRACES = """
    select trace_key, coalesce(bundles.bundle, trace_key) as bundle
    from (select distinct trace_key from observations) left join bundles using (trace_key)
"""


def pairs_sharing(rows: pl.DataFrame, key: str) -> list[Pair]:
    """Pairs that join all the traces that share a value of the column `key`."""
    shared = rows.filter(pl.col(key).is_duplicated()).select("trace_key", first=pl.col("trace_key").first().over(key))
    return shared.filter(pl.col("trace_key") != pl.col("first")).unique(maintain_order=True).rows()


def add_links(connection: DuckDBPyConnection, links: pl.DataFrame) -> list[Pair]:
    """Store links, and return the pairs that they join. A trace that only needs matching again pairs with itself."""
    links = links.unique(maintain_order=True).join(query_frame(connection, "from crowded_links"), "link", "anti")
    stage_frame(connection, "new_links", links.select("link"))
    known = query_frame(connection, "from links semi join new_links using (link)")
    new = links.join(known, ["link", "trace_key"], "anti")
    links = pl.concat([known, new])
    crowded = links.group_by("link").len().filter(pl.col("len") > MAX_TRACES_PER_LINK)
    insert_frame(connection, "crowded_links", crowded.select("link"))
    insert_frame(connection, "links", new.join(crowded, "link", "anti"))
    alone = [(trace, trace) for trace in known.join(crowded, "link", "semi")["trace_key"]]
    return pairs_sharing(links.join(crowded, "link", "anti"), "link") + alone


def join(connection: DuckDBPyConnection, traces: pl.Series, pairs: list[Pair]) -> pl.DataFrame:
    """Join the pairs' bundles. Returns the trace_key and bundle of every trace in those bundles and in `traces`' own.

    The temporary table touched_traces holds the same.
    """
    members = {*traces, *(trace for pair in pairs for trace in pair)}
    stage_frame(connection, "new_traces", pl.DataFrame({"trace_key": list(members)}, {"trace_key": pl.Int64}))
    earlier = connection.execute(
        "from bundles where bundle in (select bundle from bundles where trace_key in (from new_traces))"
    ).fetchall()
    groups: Groups[int] = Groups()
    for trace, other in earlier + pairs:
        groups.join(trace, into=other)
        members.add(trace)
    schema = {"trace_key": pl.Int64, "bundle": pl.Int64}
    touched = pl.DataFrame([list(members), list(map(groups.find, members))], schema, orient="col")
    stage_frame(connection, "touched_traces", touched)
    if groups.parents:
        connection.execute(script("save_bundles"))
    return touched


def slices(connection: DuckDBPyConnection, traces: str, steps: int) -> list[pl.DataFrame]:
    """Divide the rows of a query, which has trace_key and bundle, into whole bundles of about so many steps.

    They come in the order of arrival, so that each slice reads one stretch of the store.
    """
    connection.execute(f"create or replace temp table sliced_traces as {traces}")
    sliced = query_frame(connection, script("slices"), [steps])
    return sliced.partition_by("slice", include_key=False) if sliced.height else []


def bodies_of(connection: DuckDBPyConnection, traces: pl.DataFrame) -> pl.DataFrame:
    """The trace_key, body_hash and body of these traces' stored observations."""
    stage_frame(connection, "wanted_traces", traces.select("trace_key"))
    wanted = "from observations where trace_key in (from wanted_traces)"
    # The range lets DuckDB skip decompressing every other row group.
    [(first, last)] = connection.execute(f"select min(rowid), max(rowid) {wanted}").fetchall()
    return query_frame(
        connection, f"select trace_key, body_hash, body {wanted} and rowid between {first or 0} and {last or 0}"
    )


def decoded(traces: pl.DataFrame, bodies: pl.DataFrame) -> Iterator[tuple[int, list[stored.Stored]]]:
    """Each bundle of `traces`, with its observations."""
    members = bodies.join(traces, "trace_key", maintain_order="left").group_by("bundle", maintain_order=True)
    for bundle, encoded in members.agg("body").iter_rows():
        yield bundle, stored.decode_all(encoded)


def all_bundles(connection: DuckDBPyConnection) -> Iterator[Iterator[tuple[int, list[stored.Stored]]]]:
    """Every stored bundle with its observations, in slices that fit in memory."""
    for traces in slices(connection, ALL_TRACES, 50_000):
        yield decoded(traces, bodies_of(connection, traces))
