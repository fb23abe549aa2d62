"""Keeps the totals of schema.sql. Answers are the same whichever days are summed: only their speed differs."""

from collections.abc import Mapping
from datetime import date

from duckdb import DuckDBPyConnection

from toolsift_ingest.store.tables import column
from toolsift_queries import runner

SUBJECTS = ("call", "request", "use", "succession", "run")
AMOUNTS = "(calls|requests|uses|runs|conversations|_tokens|_usd|_fit)$"  # The names of the columns that add up.
SUMMED_FROM_RECORDS = 250_000  # A smaller store is read in less time than totals would save.
# A day is summed whole. To keep a shuffled load linear, that waits until this share of the work is new.
CHANGED_SHARE = 0.25


def note_changed_days(connection: DuckDBPyConnection, prefix: str, rows: Mapping[str, str]) -> None:
    """Stop reading the totals of the days of these records, which are being added or removed."""
    if moments := [f"select started_at from ({rows[table]})" for table in ("calls", "requests") if table in rows]:
        connection.execute(
            f"insert into {prefix}unsummed_days select cast(started_at as date) as day, count(*) "
            f"from ({' union all '.join(moments)}) where day is not null group by day"
        )


def due_days(connection: DuckDBPyConnection, changed_share: float) -> list[date]:
    """The earliest days that have changed and are over, as many as a short transaction can sum."""
    [records] = column(connection, "select (select count(*) from calls) + (select count(*) from requests)")
    if records < SUMMED_FROM_RECORDS:
        return []
    [(days, changed, summed_before)] = runner.run(connection, "totals/due").fetchall()
    return days if days and changed >= changed_share * summed_before else []


def sum_days(connection: DuckDBPyConnection, changed_share: float = CHANGED_SHARE) -> None:
    if not (days := due_days(connection, changed_share)):
        return
    runner.set_variables(connection, due_days=days)
    is_due = (
        "started_at >= list_min(getvariable('due_days')) and started_at < list_max(getvariable('due_days')) + 1 "
        "and cast(started_at as date) in (select unnest(getvariable('due_days')))"
    )
    for subject in SUBJECTS:
        connection.execute(
            f"delete from {subject}_totals where {is_due};"
            f"insert into {subject}_totals by name "
            f"select columns(lambda name: not regexp_matches(name, '{AMOUNTS}|_at$')), sum(columns('{AMOUNTS}')), "
            "min(started_at) as started_at, max(last_at) as last_at "
            f"from {subject}_amounts() where {is_due} group by all order by period"
        )
    connection.execute("delete from unsummed_days where day in (select unnest(getvariable('due_days')))")
