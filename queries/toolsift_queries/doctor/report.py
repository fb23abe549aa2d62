"""Adds a status and advice to the counts of recorded.sql."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from toolsift_queries import runner
from toolsift_queries.doctor.advice import FACTS, fix_for

if TYPE_CHECKING:
    import polars as pl

# Libraries leave these out where they are zero, so one sighting shows them to be on.
ONE_IS_ENOUGH = frozenset({"cached_tokens"})


def diagnose(connection: DuckDBPyConnection) -> pl.DataFrame:
    import polars as pl

    counts = [row for name in ("recorded", "kept") for row in runner.run(connection, f"doctor/{name}").fetchall()]
    counts.sort(key=lambda row: (row[0], list(FACTS).index(row[1])))
    gaps: dict[str, dict[str, str]] = defaultdict(dict)
    for source, fact, recorded, total, _ in counts:
        if not recorded or (recorded < total and fact not in ONE_IS_ENOUGH):
            gaps[source][fact] = "partial" if recorded else "missing"
    rows = [
        (source, fact, gaps[source].get(fact, "ok"), recorded, total, unit, recorded / total)
        + ((FACTS[fact].rules_out, fix_for(source, fact, gaps[source])) if fact in gaps[source] else (None, None))
        for source, fact, recorded, total, unit in counts
    ]
    columns = {"source": str, "fact": str, "status": str, "recorded": int, "total": int, "unit": str}
    return pl.DataFrame(rows, columns | {"recorded_share": float, "rules_out": str, "fix": str}, orient="row")
