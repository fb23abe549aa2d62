"""Whether each table of totals by time pays for itself."""

import statistics
import time
from functools import partial

import toolsift
from benchmarks import large_store
from benchmarks.measuring import Bench, report_ratio
from toolsift_queries import runner
from toolsift_queries.totals.stage import SUBJECTS

# A method of the store, or else the one query that reads the table.
ASKED = {"call": "tools", "request": "unused", "use": "uses", "succession": "successions", "run": "loads"}


def totals(bench: Bench) -> None:
    """The CPU time of a question at 10M calls without each table of totals, against its time with them all."""
    store = toolsift.open(large_store.build(bench, bench.sized(10_000_000)))

    def cpu_seconds(name: str) -> float:
        question = getattr(store, name, None) or partial(store.sql, runner.sql_text(f"collapse/questions/{name}"))
        timings = []
        for _ in range(1 + bench.turns):
            with store.snapshot():  # Opening the store is not timed.
                start = time.process_time()
                question()
                timings.append(time.process_time() - start)
        return statistics.median(timings[1:])

    def redefine(subject: str, rows: str) -> None:
        with store.file.writing() as connection:
            connection.execute(f"create or replace macro summed_{subject}s() as table {rows}")

    for subject in SUBJECTS:
        name = ASKED[subject]
        usual = cpu_seconds(name)
        own = store.sql(f"select macro_definition from duckdb_functions() where function_name = 'summed_{subject}s'")
        redefine(subject, f"from {subject}_amounts()")
        try:
            report_ratio(f"`{name}` without `{subject}_totals`", cpu_seconds(name), usual)
        finally:
            redefine(subject, own.item())
