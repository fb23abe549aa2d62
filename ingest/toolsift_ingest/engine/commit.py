"""Commits batches: stores their records, and has the conversations that they touch analysed."""

from collections.abc import Callable, Iterable

import polars as pl
from duckdb import DuckDBPyConnection

from toolsift_ingest.engine import group
from toolsift_ingest.engine.batch import Sealer
from toolsift_ingest.engine.executors import Pool
from toolsift_ingest.engine.pipeline import Pipeline
from toolsift_ingest.engine.reanalysis import SMALL_STEPS, bring_up_to_date, queue_catalogs
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.records import Record
from toolsift_ingest.store import derived
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.catalogs import add_catalogs
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.store.insert import Counts, insert_menus, insert_observations, mark_unanalysed
from toolsift_ingest.store.meta import read_meta
from toolsift_ingest.store.tables import column
from toolsift_ingest.stored import digest


class Committer:
    """Records are stored at once, and their analysis follows. What a killed run leaves stays in `unanalysed`."""

    def __init__(self, store: StoreFile, pool: Pool, counts: Counts, *, will_reanalyse: bool) -> None:
        """With `will_reanalyse`, outdated tables get no new rows, since the caller is about to replace them."""
        self.pipeline = Pipeline(store, pool)
        self._store, self._pool, self._counts = store, pool, counts
        self._will_reanalyse = will_reanalyse

    def commit(
        self, arrivals: Arrivals, also: Callable[[DuckDBPyConnection], None] | None = None, partitions: int = 1
    ) -> int | None:
        """`also` runs in the same transaction. Returns the commit's ticket if it may have left bundles unanalysed.

        Bundles that were stored in part before are left, so a load in any order analyses each at most twice.
        """
        ticket, store, fresh = derived.new_ticket(), self._store, []
        with store.writing() as connection:
            store.remember_settings()
            whole = self._insert(connection, arrivals, ticket)
            if also:
                also(connection)
            status = derived.read_status(connection, store.analyser)
            if not status.is_usable or (status.outdated and self._will_reanalyse):
                return None
            if self._pool.is_in_process and arrivals.steps <= SMALL_STEPS and self._is_little(connection, ticket):
                self.pipeline.analyse_stored(f"ticket = {ticket}")  # Sooner than a second transaction.
                return None
            if whole is not None and whole.height:
                whole = whole.with_columns(ticket=pl.lit(ticket, pl.Int64))
                fresh = group.from_arrivals(connection, store.analyser, arrivals, whole, partitions)
            self.pipeline.combine_finished()
        self.pipeline.submit(fresh, arrivals.refs())
        return ticket

    def _insert(self, connection: DuckDBPyConnection, arrivals: Arrivals, ticket: int) -> pl.DataFrame | None:
        """Returns the traces of the bundles that lie wholly in the arrivals."""
        analyser = self._store.analyser
        if arrivals.key_hashes != {digest(bytes.fromhex(read_meta(connection)["key"]))}:
            raise ToolsiftError(f"{self._store.path}: was replaced by another store while this ran. Run it again.")
        insert_menus(connection, arrivals)
        catalogs, are_tools_changed = add_catalogs(connection, arrivals.catalogs)
        self._counts.catalogs += catalogs
        status = derived.read_status(connection, analyser)
        if (status.outdated or are_tools_changed) and not column(connection, "select 1 from observations limit 1"):
            if status.outdated or column(connection, "select 1 from catalog_tools limit 1"):
                derived.create_anew(connection, analyser)
            derived.drop_aside(connection)
            catalogs = 1
        elif are_tools_changed:
            derived.outdate_matching(connection, status)
        elif not status.outdated and status.wanted != status.live:  # Only comments have changed.
            derived.write_versions(connection, derived.LIVE, status.wanted)
        status = derived.read_status(connection, analyser)
        touched = insert_observations(connection, arrivals, self._counts)
        for prefix in status.prefixes:
            if touched:
                mark_unanalysed(connection, prefix, "from touched_traces", ticket)
            if catalogs and (prefix == derived.ASIDE or status.is_usable):
                queue_catalogs(connection, prefix, ticket)
        return touched.whole if touched else None

    @staticmethod
    def _is_little(connection: DuckDBPyConnection, ticket: int) -> bool:
        own = f"select trace_key from unanalysed where ticket = {ticket}"
        [steps] = column(connection, f"select coalesce(sum(steps), 0) from observations where trace_key in ({own})")
        return bool(steps <= SMALL_STEPS)


def commit(store: StoreFile, arrivals: Arrivals) -> Counts:
    """Store batches and analyse them, in this process. It never waits for a re-analysis, and can be repeated."""
    counts = Counts()
    committer = Committer(store, Pool(), counts, will_reanalyse=False)
    if ticket := committer.commit(arrivals):
        committer.pipeline.analyse_stored(f"ticket = {ticket}")
    return counts


def store_records(store: StoreFile, masking: MaskingSettings, records: Iterable[Record], origin: str = "") -> Counts:
    """Load a few records that are already in memory. Raises BadRecord, and stores none, if one cannot be stored."""
    sealer = Sealer(store.key, masking)
    sealer.origin = origin
    for record in records:
        sealer.add(record)
    counts = Counts()
    Committer(store, Pool(), counts, will_reanalyse=True).commit(Arrivals([sealer.take()]))
    bring_up_to_date(store)
    return counts
