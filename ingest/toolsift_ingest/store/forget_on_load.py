"""Keeps what `forget` removed out of later loads."""

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest.store.tables import column, stage_frame


def without_forgotten(
    connection: DuckDBPyConnection, observations: pl.DataFrame, links: pl.DataFrame
) -> tuple[pl.DataFrame, list[int]]:
    """The observations to store, and the keys of any traces whose stored observations this has removed."""
    mentioned = pl.concat([observations["record_hash"], observations["trace_key"], links["link"]])
    stage_frame(connection, "mentioned", mentioned.to_frame("hash"))
    gone = column(connection, "from forgotten semi join mentioned using (hash)")
    gone.extend(links.filter(pl.col("link").is_in(gone))["trace_key"])
    return observations.filter(~pl.any_horizontal(pl.col("record_hash", "trace_key").is_in(gone))), []
