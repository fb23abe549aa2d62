"""Adds batches to the durable tables, and notes which bundles must be analysed."""

from typing import NamedTuple

import polars as pl
from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift_ingest import stored
from toolsift_ingest.store import bundles
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.forget_on_load import remove_forgotten
from toolsift_ingest.store.memory import LONG_TEXT_BYTES, bound_memory
from toolsift_ingest.store.meta import read_meta, write_meta
from toolsift_ingest.store.tables import column, insert_frame, query_frame, stage, stage_frame


class Counts(Struct):
    """Records are spans, log events, log lines or whole conversations."""

    loaded: int = 0
    repeated: int = 0
    forgotten: int = 0  # Left out because `forget` removed their conversation.
    catalogs: int = 0  # New or changed.


class Touched(NamedTuple):
    """The bundles that got new records. The temporary table touched_traces lists their traces."""

    steps: int  # Of all their records, old and new.
    whole: pl.DataFrame  # The trace_key and bundle of those that lie wholly in the arrivals.


def insert_menus(connection: DuckDBPyConnection, arrivals: Arrivals) -> None:
    if arrivals.menus:
        stage(connection, "new_menus", "from menus", arrivals.menus.values())
        connection.execute("insert into menus from new_menus anti join menus using (menu_hash)")
    if arrivals.definitions:
        stage(connection, "new_definitions", "from definitions", arrivals.definitions.values())
        connection.execute("""
            merge into definitions using new_definitions using (definition_hash)
            when matched and new_definitions.extras != coalesce(definitions.extras, '')
            then update set extras = new_definitions.extras
            when not matched then insert
        """)


def insert_observations(connection: DuckDBPyConnection, arrivals: Arrivals, counts: Counts) -> Touched | None:
    """Adds to `counts`. Returns None if nothing was new."""
    if not arrivals.steps:
        return None
    observations, links, texts = map(arrivals.frame, ("observations", "links", "texts"))
    emptied: list[int] = []
    has_forgotten = column(connection, "from forgotten limit 1")
    if left := has_forgotten and remove_forgotten(connection, observations, links, texts):
        counts.forgotten += observations.height - left[0].height
        observations, emptied = left
        texts = texts.filter(pl.col("text_hash").is_in(stored.text_hashes(map(stored.decode, observations["body"]))))
    observations, pairs = _unseen(connection, observations, counts)
    if observations.is_empty() and not emptied:
        return None
    _insert_texts(connection, texts)
    pairs += bundles.add_links(connection, links.join(observations, "trace_key", "semi"))
    touched = bundles.join(connection, observations["trace_key"].unique(), pairs + [(key, key) for key in emptied])
    earlier = query_frame(
        connection, "select bundle, steps from touched_traces inner join observations using (trace_key)"
    )
    insert_frame(connection, "observations", observations)
    steps = int(observations["steps"].sum()) + int(earlier["steps"].sum())
    return Touched(steps, touched.clear() if left else touched.join(earlier, "bundle", "anti"))


def mark_unanalysed(connection: DuckDBPyConnection, prefix: str, traces: str, ticket: int) -> None:
    """`traces` is a query that gives the trace_key and bundle of whole bundles."""
    connection.execute(f"""
        delete from {prefix}unanalysed where trace_key in (select trace_key from ({traces}));
        insert into {prefix}unanalysed select trace_key, bundle, {ticket} from ({traces})
    """)


def _insert_texts(connection: DuckDBPyConnection, texts: pl.DataFrame) -> None:
    """They keep their order, which a join would lose: a conversation's texts are then unpacked together."""
    sizes = pl.col("text").str.len_bytes().cast(pl.Int64).fill_null(0)
    longest, size = texts.select(longest=sizes.max().fill_null(0), size=sizes.sum()).row(0)
    if longest > LONG_TEXT_BYTES and longest > int(read_meta(connection).get("longest_text", 0)):
        write_meta(connection, "longest_text", str(longest))
    if size > LONG_TEXT_BYTES:
        bound_memory(connection, max(size // 2, int(read_meta(connection).get("longest_text", 0))))
    stage_frame(connection, "new_texts", texts.select("text_hash"))
    known = query_frame(connection, "select text_hash from texts semi join new_texts using (text_hash)")
    is_new = pl.col("text_hash").is_first_distinct() & ~pl.col("text_hash").is_in(known["text_hash"].implode())
    insert_frame(connection, "texts", texts.filter(is_new))


def _unseen(
    connection: DuckDBPyConnection, observations: pl.DataFrame, counts: Counts
) -> tuple[pl.DataFrame, list[bundles.Pair]]:
    """The rows not yet stored, and the pairs of traces that hold two readings of one record."""
    new = observations.select("record_hash", "body_hash", "trace_key")
    stage_frame(connection, "new_records", new.select("record_hash"))
    known = query_frame(
        connection,
        f"select {', '.join(new.columns)} from observations semi join new_records using (record_hash)",
    )
    loaded = new["record_hash"].n_unique() - known["record_hash"].n_unique()
    counts.loaded += loaded
    counts.repeated += new.height - loaded
    unseen = observations.filter(
        pl.col("body_hash").is_first_distinct(), ~pl.col("body_hash").is_in(known["body_hash"].implode())
    )
    return unseen, bundles.pairs_sharing(pl.concat([known, new]), "record_hash")
