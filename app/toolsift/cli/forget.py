"""The command that removes conversations for good."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

from toolsift.cli.options import Database, Output
from toolsift.cli.output import note, show
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import counted

LINES_SHOWN = 10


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
