"""Each command and page on a store of ten million calls, made by copying rows in SQL."""

import os
import statistics
import sys
import time
from pathlib import Path

import duckdb

import toolsift
from benchmarks import synthetic
from benchmarks.measuring import TOOLSIFT, Bench, ingest, median_seconds, report, report_ratio
from benchmarks.synthetic import Recipe

REFERENCE = """
import duckdb, polars, sys
polars.DataFrame(duckdb.connect(sys.argv[1], read_only=True).sql("select tool, count(*) from calls group by tool"))
"""
TEXT_HASHES = ("text_hash", "arguments_hash", "result_hash")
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
    """Every copy of a conversation gets ids and texts of its own, and rows stay in the order of their times."""
    with duckdb.connect(large, config={"memory_limit": "8GB"}) as connection:
        connection.execute(f"attach '{small}' as small (read_only); copy from database small to {large.stem} (schema)")
        [(copies,)] = connection.execute(f"select ceil({calls} / count(*))::int from small.calls").fetchall()
        tables = (
            "select table_name, list(column_name) from duckdb_columns() semi join duckdb_tables() using (table_oid)"
        )
        for table, columns in connection.execute(f"{tables} where database_name = 'small' group by all").fetchall():
            changes = [
                f"{name} || '-' || copy as {name}" for name in columns if name in ("conversation_id", "trace_id")
            ]
            changes += [f"xor({name}, copy * 7919) as {name}" for name in columns if name in TEXT_HASHES]
            if not changes:
                connection.execute(f"insert into {table} from small.{table}")
                continue
            [(rows,)] = connection.execute(f"select max(rowid) from small.{table}").fetchall()
            for first in range(0, (rows or 0) + 1, 20_000):
                connection.execute(
                    f"insert into {table} select original.* replace ({', '.join(changes)}) "
                    f"from small.{table} as original, range({copies}) as copies (copy) "
                    f"where original.rowid between {first} and {first + 19_999} order by original.rowid // 200, copy, original.rowid"
                )


def build(bench: Bench) -> Path:
    synthetic.write(traces := bench.folder / "spans.jsonl", Recipe(bench.sized(200_000), bench.seed))
    ingest(small := bench.store("small"), traces)
    traces.unlink()
    replicate(small, large := bench.store("large"), bench.sized(10_000_000))
    return large


def questions(bench: Bench) -> None:
    """Each command and page at 10M calls, against a fresh process that runs one `group by tool`."""
    time_questions(build(bench))


def time_questions(path: Path) -> None:
    report("the store", toolsift.open(path).coverage().sentence(), f"{path.stat().st_size / 1e9:.1f} GB")
    reference = median_seconds(sys.executable, "-c", REFERENCE, path, runs=9)
    (path.parent / "toolsift.toml").write_text("[check]\nmax_tools = 50\n")
    for command in COMMANDS:
        seconds = median_seconds(*TOOLSIFT, *command, "--db", path, exits=(0, 1))
        report_ratio(
            f"`{' '.join(command[:1] if command[0] in ('sql', 'postmortem') else command)}`", seconds, reference
        )
    time_pages(path, reference)


def time_pages(path: Path, reference: float) -> None:
    """From a click until Chromium has drawn the page, with nothing cached."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import chromium
    from playwright.sync_api import sync_playwright

    from tests.dashboard.conftest import Visitor, serving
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

        for address in [*addresses, "/calls?q=invoice"]:
            report_ratio(f"page `{address}`", statistics.median(visit(address) for _ in range(3)), reference)
