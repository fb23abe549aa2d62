"""Whether each table of totals by time pays for itself."""

import statistics
import time
from collections.abc import Callable

import toolsift
from benchmarks import large_store
from benchmarks.measuring import Bench, report_ratio
from toolsift_queries.totals.stage import SUBJECTS

ASKED = {"call": "tools", "request": "unused", "use": "collapse", "succession": "collapse", "run": "collapse"}


def totals(bench: Bench) -> None:
    """The CPU time of a question at 10M calls without each table of totals, against its time with them all."""
    store = toolsift.open(large_store.build(bench, bench.sized(10_000_000)))

    def cpu_seconds(question: Callable[[], object]) -> float:
        def once() -> float:
            start = time.process_time()
            question()
            return time.process_time() - start

        question()
        return statistics.median(once() for _ in range(bench.turns))

    def redefine(subject: str, rows: str) -> None:
        with store.file.writing() as connection:
            connection.execute(f"create or replace macro summed_{subject}s() as table {rows}")

    for subject in SUBJECTS:
        question = getattr(store, ASKED[subject])
        usual = cpu_seconds(question)
        own = store.sql(f"select macro_definition from duckdb_functions() where function_name = 'summed_{subject}s'")
        redefine(subject, f"from {subject}_amounts()")
        try:
            report_ratio(f"`{ASKED[subject]}` without `{subject}_totals`", cpu_seconds(question), usual)
        finally:
            redefine(subject, own.item())
