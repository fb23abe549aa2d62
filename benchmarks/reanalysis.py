"""How long a question takes while a million calls are re-analysed."""

import statistics
import subprocess
import time

from benchmarks import large_store
from benchmarks.measuring import TOOLSIFT, Bench, measure, report, report_ratio, watched


def reanalysis(bench: Bench) -> None:
    """`toolsift findings`, again and again during the re-analysis of a million calls, against its usual time."""
    path = large_store.build(bench, bench.sized(1_000_000), has_records=True)
    question = (*TOOLSIFT, "findings", "--db", path)
    usual = statistics.median(measure(*question).seconds for _ in range(5))
    (settings := path.with_suffix(".toml")).write_text(f"[patterns]\npoll_seconds = {45 + time.time() % 1}\n")
    during = []
    with (
        subprocess.Popen(
            [*TOOLSIFT, "analyse", "--db", path, "--config", settings], stderr=subprocess.DEVNULL
        ) as process,
        watched(process.pid) as run,
    ):
        while process.poll() is None:
            during.append(measure(*question).seconds)
    if process.returncode:
        raise RuntimeError("The re-analysis failed.")
    report_ratio(f"a question during a re-analysis, median of {len(during)}", statistics.median(during), usual)
    report_ratio("the slowest of them", max(during), usual)
    report("the re-analysis", f"{run.seconds:.0f} s", run.resources())
