"""Each command and page on a store of ten million calls, made by copying rows in SQL."""

import compileall
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

import toolsift
import toolsift_ingest
import toolsift_queries
from benchmarks import synthetic
from benchmarks.measuring import TOOLSIFT, Bench, ingest, measure, report, report_ratio
from benchmarks.synthetic import Recipe
from toolsift_ingest.store.file import SAFE
from toolsift_queries.totals import stage as totals

# It reads the table `calls`, the quickest way to that answer: the view `tool_calls` would flatter every ratio.
REFERENCE = """
import duckdb, polars, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
polars.DataFrame(connection.sql("select tool, count(*) from calls group by tool"))
"""
COLUMNS = """
select table_name, list(column_name order by column_index)
from duckdb_columns() semi join duckdb_tables() using (table_oid)
where database_name = 'small'
group by all
"""
IDS = ("conversation_id", "trace_id")
TEXT_HASHES = ("text_hash", "arguments_hash", "result_hash")
TIMES = ("started_at", "ended_at", "sent_at")
CHUNKS = 12
TURNS = 3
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


def replicate(small: Path, large: Path, calls: int) -> None:
    """Every copy of a conversation gets ids, texts and times of its own, and rows stay in the order of their times."""
    with duckdb.connect(large, config=SAFE | {"memory_limit": "8GB"}) as connection:
        connection.execute(f"attach '{small}' as small (read_only); copy from database small to {large.stem} (schema)")
        [(copies, start, span)] = connection.execute(
            f"select ceil({calls} / sum(calls))::int, epoch_us(min(started_at)), "
            "epoch_us(max(ended_at)) - epoch_us(min(started_at)) + 1 from small.conversation_totals"
        ).fetchall()

        def offset(name: str) -> str:
            """Copies are spread over the same span: one that is moved past its end comes round to its start."""
            return f"(epoch_us(original.{name}) - {start} + copy * {span // copies}) % {span}"

        for table, columns in connection.execute(COLUMNS).fetchall():
            changes = [f"{name} || '-' || copy as {name}" for name in columns if name in IDS]
            changes += [f"xor({name}, copy * 7919) as {name}" for name in columns if name in TEXT_HASHES]
            if not changes:
                connection.execute(f"insert into {table} from small.{table}")
                continue
            times = [name for name in columns if name in TIMES]
            changes += [f"make_timestamp({start} + {offset(name)}) as {name}" for name in times]
            insert = (
                f"insert into {table} select original.* replace ({', '.join(changes)}) "
                f"from small.{table} as original, range({copies}) as copies (copy)"
            )
            for chunk in range(CHUNKS):
                if times:
                    moment = f"coalesce({offset(times[0])}, 0)"
                    connection.execute(f"{insert} where {moment} * {CHUNKS} // {span} = {chunk} order by {moment}")
                else:
                    connection.execute(f"{insert} where copy % {CHUNKS} = {chunk} order by copy, original.rowid")
        totals.unsum(connection, "calls", "requests")
        totals.sum_days(connection, changed_share=0)


def build(bench: Bench) -> Path:
    synthetic.write(traces := bench.folder / "spans.jsonl", Recipe(bench.sized(200_000), bench.seed))
    ingest(small := bench.store("small"), traces)
    traces.unlink()
    replicate(small, large := bench.store("large"), bench.sized(10_000_000))
    return large


def questions(bench: Bench) -> None:
    """Each command and page at 10M calls, against a fresh process that runs one `group by tool`."""
    time_questions(build(bench))


def compare(what: str, timing: Callable[[], float], path: Path) -> None:
    """Medians of timings that take turns with the reference's, since a machine's speed drifts."""
    pairs = [(measure(sys.executable, "-c", REFERENCE, path).seconds, timing()) for _ in range(TURNS)]
    reference, seconds = map(statistics.median, zip(*pairs, strict=True))
    report_ratio(what, seconds, reference)


def run(*arguments: str | Path) -> float:
    return measure(*TOOLSIFT, *arguments, exits=(0, 1)).seconds


def time_questions(path: Path) -> None:
    for package in (toolsift, toolsift_ingest, toolsift_queries):  # As installing does.
        compileall.compile_dir(package.__path__[0], quiet=1)
    report("the store", toolsift.open(path).coverage().sentence(), f"{path.stat().st_size / 1e9:.1f} GB")
    os.sync()  # Writing the store out would slow whatever is timed first.
    (path.parent / "toolsift.toml").write_text("[check]\nmax_tools = 50\n")
    for command in COMMANDS:
        name = " ".join(command[:1] if command[0] in ("sql", "postmortem") else command)
        compare(f"`{name}`", partial(run, *command, "--db", path), path)
    time_pages(path)


def time_pages(path: Path) -> None:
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
            compare(f"page `{address}`", partial(visit, address), path)
