"""Works out the links of stored records again, so that an old store groups them as a new one would.

Links are only ever added: a needless one costs time, never a wrong answer.
"""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from toolsift_ingest.engine import group
from toolsift_ingest.engine.executors import Pool
from toolsift_ingest.match.links import links_of, trace_key_of
from toolsift_ingest.store import bundles
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.stored import digest

Found = tuple[pl.DataFrame, list[bundles.Pair]]


def relink(store: StoreFile, pool: Pool) -> None:
    def steps() -> Iterator[Callable[[], Found]]:
        with store.reading() as connection:
            slices = group.plan(connection, bundles.ALL_TRACES, pool.size)
        for traces in slices:
            with store.reading() as connection:
                bodies = bundles.bodies_of(connection, traces)
            yield partial(_find_links, traces, bodies)

    for links, pairs in pool.map(steps(), pool.size):
        with store.writing() as connection:
            bundles.join(connection, pl.Series([], dtype=pl.Int64), pairs + bundles.add_links(connection, links))


def _find_links(traces: pl.DataFrame, bodies: pl.DataFrame) -> Found:
    """The links, and pairs that tie a record's bundle to the trace key that it would be given today."""
    links, pairs, known = set[tuple[str, int]](), set[bundles.Pair](), set(traces["trace_key"])
    for bundle, observations in bundles.decoded(traces, bodies):
        for seen in observations:
            trace_key = trace_key_of(seen)
            links.update((link, trace_key) for link in links_of(seen))
            if trace_key not in known:
                pairs.add((trace_key, bundle))
    rows = [(digest(link), trace_key) for link, trace_key in links]
    return pl.DataFrame(rows, {"link": pl.Int64, "trace_key": pl.Int64}, orient="row"), list(pairs)
