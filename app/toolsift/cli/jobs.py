"""The three jobs: review, decide and postmortem."""

import sys
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from toolsift.cli.options import Database, Format, Output, Scope
from toolsift.cli.output import asking, note, show, write
from toolsift_ingest.errors import ToolsiftError

if TYPE_CHECKING:
    from toolsift.api.store import Store
    from toolsift.reports.report import Report


class ReportFormat(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


ENDINGS = {".html": ReportFormat.HTML, ".htm": ReportFormat.HTML, ".json": ReportFormat.JSON, ".csv": ReportFormat.CSV}


@dataclass
class ReportOutput:
    format: Annotated[
        ReportFormat | None, Option(help="Default: by the ending of --output, table in a terminal, else markdown.")
    ] = None
    output: Annotated[Path | None, Option(help="Write to this file, not to stdout.")] = None
    public_url: Annotated[
        str | None, Option(envvar="TOOLSIFT_PUBLIC_URL", help="Link counts and examples to the dashboard at this URL.")
    ] = None


def review(
    database: Database,
    scope: Scope,
    output: ReportOutput,
    week: Annotated[str | None, Option(help="A date in it, or 2026-W33. Default: the last complete week.")] = None,
) -> None:
    """Review a week against the one before: what to do first, what changed, and what it cost.

    Writes Markdown for a ticket, or one HTML file with charts that opens offline.
    With --since, it compares that window with the one of the same length before it.

    Example: toolsift review --output review.html
    """
    _publish(database.open().review(week, **scope.filters), output)


def postmortem(
    database: Database,
    scope: Scope,
    output: ReportOutput,
    id: Annotated[str | None, Argument(help="A conversation id or a trace id.", show_default=False)] = None,
    problem: Annotated[str | None, Option(help="The id of the problem to explain.", show_default=False)] = None,
) -> None:
    """Draft a postmortem from a conversation id, a trace id or a time range.

    Gives the first bad call, what the user was told, how far the problem spread and what changed just before.
    From a time range, it explains the problem that rose most.

    Example: toolsift postmortem --since 7d
    """
    _publish(database.open().postmortem(id, problem=problem, **scope.filters), output)


def decide(
    database: Database,
    scope: Scope,
    output: Output,
    choice: Annotated[str | None, Argument(help="delete, keep, merge or defer.", show_default=False)] = None,
    tools: Annotated[list[str] | None, Argument(help="Names, or server/name.", show_default=False)] = None,
    reason: Annotated[str | None, Option(help="Why. Needed to record a decision.")] = None,
    review_on: Annotated[
        str | None, Option(help="When to look again: a date, or a span such as 6w. Default 30d, or 90d for keep.")
    ] = None,
    into: Annotated[str | None, Option(help="For a merge, the tool that takes over.")] = None,
    by: Annotated[str | None, Option(help="Who decided.")] = None,
    follow_up: Annotated[bool, Option("--follow-up", help="Show what came of earlier decisions.")] = False,
) -> None:
    """List the tools that wait for a decision, record one, or show what came of them.

    To record one: toolsift decide delete TOOL --reason "Nobody calls it". Decisions go in a TOML file
    for version control, and feed the plan. toolsift never changes your agent.

    Example: toolsift decide
    """
    store = database.open()
    if choice and follow_up:
        raise ToolsiftError("Record a decision or ask for --follow-up, not both at once.")
    if choice:
        decisions = store.decide(
            tools or [], choice, reason or "", review_on=review_on, into=into, by=by, **scope.filters
        )
        for decision in decisions:
            saving = f", to save {decision.predicted_tokens:,} tokens a request" if decision.predicted_tokens else ""
            note(f"Recorded: {decision.choice} {decision.tool}{saving}. Look again on {decision.review_on}.")
        if choice == "delete":
            _warn_if_used(store, [decision.tool for decision in decisions])
        note(f"Decisions are in {store.decisions_path}.")
    elif reason or review_on or into or by:
        raise ToolsiftError('Say what was decided, as in: toolsift decide keep TOOL --reason "Why".')
    elif follow_up:
        columns = [
            "tool_id",
            "choice",
            "status",
            "predicted_tokens",
            "realised_tokens",
            "saved_usd",
            "review_on",
            "note",
        ]
        decided = store.decisions(timezone=scope.timezone)
        show(decided, output, columns)
        for tool_id, warning in decided.drop_nulls("warning").select("tool_id", "warning").rows():
            note(f"Warning: {tool_id}: {warning}")
    else:
        _show_queue(store, scope, output)


def _show_queue(store: "Store", scope: Scope, output: Output) -> None:
    with asking(store, scope):
        queue, removed_calls = store.decision_queue(**scope.filters), store.removed_calls(**scope.filters)
    show(queue, output, ["proposal", "tool_ids", "into", "tokens_saved", "evidence"])
    if queue.height:
        note('Record a choice with: toolsift decide delete|keep|merge|defer TOOL... --reason "Why"')
    if "delete" not in queue["proposal"]:
        note("No tool is ready to delete. `toolsift unused` gives the verdict on each tool that has no calls.")
    for warning in removed_calls["warning"]:
        note(f"Warning: {warning}")


def _warn_if_used(store: "Store", tool_ids: list[str]) -> None:
    for row in store.tools().iter_rows(named=True):
        if row["tool_id"] in tool_ids:
            note(f"Warning: {row['tool_id']} has been called, in {row['conversations']:,} of the stored conversations.")


def _publish(report: "Report", output: ReportOutput) -> None:
    by_ending = ENDINGS.get(output.output.suffix.lower()) if output.output else None
    on_screen = ReportFormat.TABLE if sys.stdout.isatty() and not output.output else None
    match output.format or by_ending or on_screen:
        case ReportFormat.HTML:
            write(report.html(output.public_url), output.output)
        case ReportFormat.JSON | ReportFormat.CSV as chosen:
            show(report.rows(), Output(Format(chosen.value), output.output))
        case ReportFormat.TABLE:
            write(_for_screen(report.markdown(), is_styled=on_screen is not None), output.output)
        case _:
            write(report.markdown(output.public_url), output.output)


def _for_screen(markdown: str, *, is_styled: bool) -> str:
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console() if is_styled else Console(width=140, color_system=None)
    with console.capture() as captured:
        console.print(Markdown(markdown, hyperlinks=False))
    return captured.get()
