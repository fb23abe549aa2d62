"""Each command and page on a store of ten million calls."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import toolsift
import toolsift_ingest
import toolsift_queries
from benchmarks import large_store
from benchmarks.measuring import TOOLSIFT, Bench, measure, report, report_ratio

# It reads the table `calls`, the quickest way to that answer: the view `tool_calls` would flatter every ratio.
REFERENCE = """
import duckdb, polars, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
polars.DataFrame(connection.sql("select tool, count(*) from calls group by tool"))
"""
# Run by an earlier release's own Python, in its checkout, so that its own benchmark builds and times its store.
EARLIER = """
import sys
from pathlib import Path
from benchmarks import asking
from benchmarks.measuring import Bench
folder, seed, scale, asking.TURNS = Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])
folder.mkdir(exist_ok=True)
path = folder / "large.duckdb"
asking.time_questions(path if path.exists() else asking.build(Bench(folder, seed, scale, {})))
"""
DAY = ("2026-02-10", "2026-02-11")
COMMANDS = (
    ["tools"],
    ["unused"],
    ["findings"],
    ["spend"],
    ["spend", "--by", "day"],
    ["collapse"],
    ["plan"],
    ["lint"],
    ["review"],
    ["decide"],
    ["postmortem", "--since", DAY[0], "--until", DAY[1]],
    ["doctor"],
    ["eval", "export"],
    ["check"],
    ["sql", "select tool, outcome, count(*) from tool_calls group by all"],
)


def questions(bench: Bench) -> None:
    """Each command and page at 10M calls, against a fresh process that runs one `group by tool`. Then --earlier's."""
    time_questions(large_store.build(bench, bench.sized(10_000_000)), bench.turns)
    if bench.earlier:
        report("the earlier release", "", "")
        arguments = map(str, (bench.kept / "earlier", bench.seed, bench.scale, bench.turns))
        subprocess.run([bench.earlier / ".venv/bin/python", "-c", EARLIER, *arguments], cwd=bench.earlier, check=True)


def compare(what: str, timing: Callable[[], float], path: Path, turns: int) -> None:
    """Medians of timings that take turns with the reference's, since a machine's speed drifts."""
    pairs = [(measure(sys.executable, "-c", REFERENCE, path).seconds, timing()) for _ in range(turns)]
    reference, seconds = map(statistics.median, zip(*pairs, strict=True))
    report_ratio(what, seconds, reference)


def run(*arguments: str | Path) -> float:
    return measure(*TOOLSIFT, *arguments, exits=(0, 1)).seconds


def time_questions(path: Path, turns: int) -> None:
    for package in (toolsift, toolsift_ingest, toolsift_queries):  # As installing does.
        compileall.compile_dir(package.__path__[0], quiet=1)
    report("the store", toolsift.open(path).coverage().sentence(), f"{path.stat().st_size / 1e9:.1f} GB")
    os.sync()  # Writing the store out would slow whatever is timed first.
    (path.parent / "toolsift.toml").write_text("[check]\nmax_tools = 50\n")
    for command in COMMANDS:
        name = " ".join(command[:1] if command[0] in ("sql", "postmortem") else command)
        compare(f"`{name}`", partial(run, *command, "--db", path), path, turns)
    time_pages(path, turns)


def time_pages(path: Path, turns: int) -> None:
    """From a click until Chromium has drawn the page, with nothing cached."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from playwright.sync_api import sync_playwright
    from tests.dashboard.conftest import Visitor, serving

    import chromium
    from toolsift.dashboard.frame import PAGES

    conversation = toolsift.open(path).sql("select conversation_id from findings limit 1").item()
    queries = {
        "tool": "?tool=read_file",
        "conversation": f"?id={conversation}",
        "postmortem": f"?since={DAY[0]}&until={DAY[1]}",
    }
    addresses = ["/" + page.name.replace("overview", "") + queries.get(page.name, "") for page in PAGES]
    with serving(path) as url, sync_playwright() as playwright:
        visitor = Visitor(chromium.launch(playwright), url)

        def visit(address: str) -> float:
            os.utime(path)  # The cache is keyed on the file's time.
            visitor.load("/sources" if address == "/sql" else "/sql")
            start = time.perf_counter()
            visitor.open(address)
            return time.perf_counter() - start

        for address in [*addresses, "/calls?text=invoice"]:
            compare(f"page `{address}`", partial(visit, address), path, turns)
