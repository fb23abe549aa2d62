"""Commands that put data into a store and take it out."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

from toolsift.cli.options import Database, Output, Scope
from toolsift.cli.output import note, show
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import counted

if TYPE_CHECKING:
    from toolsift.api.store import Store
    from toolsift_ingest.engine.load import LoadReport

LINES_SHOWN = 10


def ingest(
    paths: Annotated[list[str], Argument(help="Trace files, folders or tool catalogs. - is stdin.")],
    database: Database,
    agent: Annotated[str | None, Option(help="The agent of records and catalogs that name none.")] = None,
    server: Annotated[str | None, Option(help="The server of catalogs that name none.")] = None,
    at: Annotated[str | None, Option(help="The date of records and catalogs that have none.")] = None,
    timezone: Annotated[str | None, Option(help="Zone of times written without an offset. Default UTC.")] = None,
) -> None:
    """Load traces and tool catalogs. Formats are recognised by content.

    Example: toolsift ingest traces/
    """
    from toolsift_ingest.engine.load import NothingReadable

    store = database.open_or_create()
    try:
        with _progress_bar() as advance:
            report = store.ingest(paths, agent=agent, server=server, at=at, timezone=timezone, on_progress=advance)
    except NothingReadable as error:
        if error.report.formats:
            _summarise(store, error.report)
        raise
    _summarise(store, report)


def sql(
    query: Annotated[str, Argument(help="A query that reads the store. - is stdin.")],
    database: Database,
    scope: Scope,
    output: Output,
) -> None:
    """Run a query on the store. The window and filters apply to the scoped_ views.

    Example: toolsift sql "select tool, count(*) as calls from tool_calls group by tool order by calls desc"
    """
    text = sys.stdin.read() if query == "-" else query
    if scope.filters.keys() - {"timezone"} and "scoped_" not in text.lower():
        raise ToolsiftError(
            "The window and filters apply only to scoped_calls, scoped_requests, scoped_findings and "
            "scoped_conversations. Select from one of those, or put the condition in the query."
        )
    show(database.open().sql(text, **scope.filters), output)


def export(
    database: Database,
    scope: Scope,
    output: Annotated[Path, Option(help="The folder to write to.")] = Path("toolsift-export"),
) -> None:
    """Write the documented tables as Parquet files, for a warehouse.

    Example: toolsift export --output export/
    """
    for path, rows in database.open().export(output, **scope.filters).items():
        note(f"Wrote {path}: {rows:,} rows.")


def forget(
    database: Database,
    conversations: Annotated[list[str] | None, Argument(help="Conversation ids.")] = None,
    before: Annotated[str | None, Option(help="All that began before this date, or span such as 90d.")] = None,
    timezone: Annotated[str | None, Option(help="Zone of --before. Default UTC.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove conversations for good, from the file's bytes too. No later load brings them back.

    Example: toolsift forget --before 2026-01-01 --dry-run
    """
    store = database.open()
    going = store.forget(conversations or (), before=before, timezone=timezone, dry_run=True)
    if before and (undated := store.sql("select count(*) from conversations where started_at is null").item()):
        note(f"{counted(undated, 'conversation')} with no time will stay. Name them to remove them.")
    if going.is_empty():
        note(f"No conversation began before {before}.")
        return
    show(going.head(LINES_SHOWN), Output(), ["conversation_id", "started_at", "ended_at", "agent", "calls", "requests"])
    calls, requests = (counted(int(going[f"{noun}s"].sum()), noun) for noun in ("call", "request"))
    summary = f"{counted(going.height, 'conversation')}, with {calls} and {requests}"
    note(f"This {'would remove' if dry_run else 'removes'} {summary}, for good.")
    if dry_run:
        return
    if not yes and not (sys.stdin.isatty() and confirm("Remove them?", err=True)):
        raise ToolsiftError("Nothing was removed. Add --yes to go ahead without being asked.")
    store.forget(conversations or (), before=before, timezone=timezone)
    note(f"Removed {summary}.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then in a log. A short load shows neither."""
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import DownloadColumn, Progress

            bar = Progress(
                *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True), transient=True
            )
            task = stack.enter_context(bar).add_task("Loading", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total or None)
            return
        last = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if total and time.monotonic() - last > 5:
                last = time.monotonic()
                note(f"Loading: {done / total:.0%} of {total / 1e6:,.0f} MB")

        yield log


def _summarise(store: "Store", report: "LoadReport") -> None:
    for path, line, cause in report.rejects[:LINES_SHOWN]:
        note(f"Rejected {path}, line {line}: {cause}")
    if report.rejected > LINES_SHOWN:
        note(f"...and {report.rejected - LINES_SHOWN:,} more. `toolsift doctor` lists them.")
    passed_over = [*report.skipped.items(), *((path, "it is empty") for path in report.empty)]
    for path, cause in passed_over[:LINES_SHOWN]:
        note(f"Skipped {path}: {cause}")
    if len(passed_over) > LINES_SHOWN:
        note(f"...and {len(passed_over) - LINES_SHOWN:,} more. `toolsift doctor` lists them.")
    note(report.sentence())
    counts = "select (select count(*) from calls), (select count(*) from requests), (select count(*) from findings)"
    calls, requests, findings = store.sql(counts).row(0)
    held = f"{counted(calls, 'call')}, {counted(requests, 'request')} and {counted(findings, 'finding')}"
    note(f"{store.path.name} holds {held}.")
    if report.loaded and not calls:
        note("No tool calls were recorded. `toolsift doctor` says which setting records them.")
