"""The analyse step: a pure function from a partition of whole conversations to its derived rows."""

from secrets import token_hex
from typing import NamedTuple

import polars as pl

from toolsift_ingest.engine.match import match
from toolsift_ingest.store import bundles
from toolsift_ingest.store.analyser import Analyser
from toolsift_ingest.store.derived import empty_database
from toolsift_ingest.store.memory import bound_memory
from toolsift_ingest.store.scratch import Ref, Scratch, fetch
from toolsift_ingest.store.tables import insert_frame, query_frame, script
from toolsift_ingest.store.temporary import temporary_folder

# What a partition is given of the store, and gives none of back.
GIVEN_TABLES = ("catalogs", "menus", "definitions", "crowded_links", "catalog_tools")


class Partition(NamedTuple):
    traces: pl.DataFrame  # Its rows of `unanalysed`.
    observations: list[Ref]  # These and the texts may hold more than it needs, and repeats.
    texts: list[Ref]
    tables: dict[str, pl.DataFrame]  # Rows of the store's other tables.


def analyse(partition: Partition, analyser: Analyser, scratch: Scratch) -> dict[str, Ref]:
    """The rows of each derived table that has any."""
    # Tables of this size are read by one thread anyway, and a second only adds the cost of dividing up the work.
    config: dict[str, str | int] = {"threads": 1, "temp_directory": str(temporary_folder() / token_hex(8))}
    with empty_database(analyser, config) as connection:
        connection.execute(script("batch"))
        for name, rows in partition.tables.items():
            insert_frame(connection, name, rows)
        bodies = fetch(partition.observations).filter(pl.col("body_hash").is_first_distinct())
        match(connection, bundles.decoded(partition.traces, bodies))
        del bodies
        texts = fetch(partition.texts).filter(pl.col("text_hash").is_first_distinct())
        [(steps,)] = connection.execute(
            "select count(*) + (select count(*) from batch_calls) from batch_requests"
        ).fetchall()
        bound_memory(connection, texts.select(pl.col("text").str.len_bytes().max()).item() or 0, steps)
        insert_frame(connection, "batch_texts", texts)
        del texts
        analyser.analyse(connection)
        sizes = connection.execute("select table_name, estimated_size from duckdb_tables() where not temporary")
        given = {name: rows.height for name, rows in partition.tables.items()}
        return {
            name: scratch.put(query_frame(connection, f"from {name}"))
            for name, size in sizes.fetchall()
            if name not in GIVEN_TABLES and size > given.get(name, 0)
        }
