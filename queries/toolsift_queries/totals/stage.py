"""Keeps the totals of schema.sql. Answers are the same whichever days are summed: only their speed differs."""

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

SUBJECTS = ("call", "request", "use", "succession", "run")
AMOUNTS = "(calls|requests|uses|runs|conversations|_tokens|_usd|_fit)$"  # The names of the columns that add up.
SUMMED_FROM_RECORDS = 250_000  # A smaller store is read in less time than totals would save.
# A day is summed whole. To keep a shuffled load linear, that waits until this share of the work is new.
CHANGED_SHARE = 0.25


def unsum(connection: DuckDBPyConnection, calls: str, requests: str) -> None:
    """Stop reading the totals of the days of these records, which are being added or removed."""
    connection.execute(
        "insert into unsummed_days select cast(started_at as date) as day, count(*) "
        f"from (select started_at from {calls} union all select started_at from {requests}) "
        "where day is not null group by day"
    )


def sum_days(connection: DuckDBPyConnection, changed_share: float = CHANGED_SHARE) -> bool:
    """Sum the days that have changed and are over. False if that was put off."""
    [(records,)] = connection.execute(
        "select (select count(*) from calls) + (select count(*) from requests)"
    ).fetchall()
    if records < SUMMED_FROM_RECORDS:
        return True
    [(days, changed, summed_before)] = runner.run(connection, "totals/due").fetchall()
    if not days:
        return True
    if changed < changed_share * summed_before:
        return False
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
    return True
