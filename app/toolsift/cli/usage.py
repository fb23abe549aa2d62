"""The commands `tools`, `unused` and `spend`."""

from collections import Counter
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, cast

from typer import Option

from toolsift.cli.options import Database, Output, Scope
from toolsift.cli.output import asking, note, show
from toolsift_ingest.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from toolsift.api.spend import Grouping

NAMES_IN_A_NOTE = 8
TOKEN_COLUMNS = ["definition_tokens", "argument_tokens", "result_tokens", "carried_tokens", "total_tokens"]


class Listing(StrEnum):
    VERDICTS = "verdicts"
    CONSEQUENTIAL = "consequential"
    MISTAKEN = "mistaken"
    UNMATCHED = "unmatched"


class By(StrEnum):
    TOOL = "tool"
    SERVER = "server"
    DAY = "day"
    AGENT = "agent"
    MODEL = "model"
    PART = "part"
    MENU = "menu"
    DEFINITION = "definition"


def tools(
    database: Database,
    scope: Scope,
    output: Output,
    by_action: Annotated[bool, Option("--by-action", help="A row for each action of a merged tool.")] = False,
    versions: Annotated[bool, Option("--versions", help="A row for each version of each definition.")] = False,
) -> None:
    """Show how calls are spread over tools: the head, the long tail, outcomes and latency.

    Example: toolsift tools --since 30d
    """
    store = database.open()
    if versions:
        with asking(store, scope):
            rows = store.definitions(every_version=True, **scope.filters).sort("tool_id", "version")
        note(f"{counted(rows.height, 'version')} of {counted(rows['tool_id'].n_unique(), 'definition')}.")
        _show(rows, output, "tool", "server", "version", "tokens", "offers", "first_offered_at", "last_offered_at")
        return
    with asking(store, scope):
        rows = store.tools(by_action=by_action, **scope.filters)
    head = rows.filter(tier="head")
    if head.is_empty():
        note("No direct calls.")
    else:
        note(
            f"{head.height:,} of {counted(rows.height, 'called action' if by_action else 'called tool')} "
            f"took {head['share'].sum():.0%} of {counted(int(rows['calls'].sum()), 'call')}."
        )
    columns = ["tool", "server", "action", "calls", "share", "cumulative_share", "tier", "dispatched_calls"]
    if not rows["dispatched_calls"].sum():
        columns.pop()
    _show(rows, output, *columns, "conversations", "error_rate", "findings", "median_ms")


def unused(
    database: Database,
    scope: Scope,
    output: Output,
    listing: Annotated[
        Listing,
        Option(
            "--list", help="Or: rare tools that matter, tools only called by mistake, called names that match none."
        ),
    ] = Listing.VERDICTS,
) -> None:
    """List the offered tools that were never called, each with a verdict, its evidence and the saving.

    Example: toolsift unused --since 90d
    """
    store, filters = database.open(), scope.filters
    if listing != Listing.VERDICTS:
        question, finding = {
            Listing.CONSEQUENTIAL: (store.consequential, "Rarely called but consequential, for a person to weigh"),
            Listing.MISTAKEN: (store.mistaken, "Called only by mistake"),
            Listing.UNMATCHED: (store.unmatched, "Called but in no tool list"),
        }[listing]
        with asking(store, scope):
            rows = question(**filters)
        note(f"{finding}: {counted(rows.height, 'tool')}.")
        _show(rows, output, *(name for name in rows.columns if name != "tool_id"))
        return
    with asking(store, scope):
        rows, unmatched = store.unused(**filters), store.unmatched(**filters)
    if not rows.is_empty():
        note(_verdicts_sentence(rows))
    elif store.definitions(**filters).is_empty():
        note(
            "No tool list is known here, so tools with no calls cannot be known. Record tool definitions in the "
            "traces, or load a list with `toolsift catalog` or `toolsift ingest tools.json`."
        )
    else:
        note("Every offered tool was called.")
    if names := unmatched["tool"].to_list():
        more = f" and {len(names) - NAMES_IN_A_NOTE:,} more" if len(names) > NAMES_IN_A_NOTE else ""
        note(f"Called but in no tool list: {', '.join(names[:NAMES_IN_A_NOTE])}{more}. See --list unmatched.")
    columns = ["tool", "server", "verdict", "offers", "tokens_per_request", "saving_usd", "max_call_rate"]
    if store.settings.unused.sample_rate < 1:
        columns.append("sample_rate")
    _show(rows, output, *columns, "reason")


def spend(
    database: Database,
    scope: Scope,
    output: Output,
    by: Annotated[
        By, Option(help="`part` adds up to the total; `menu` shows the context budget; `definition` shows prose.")
    ] = By.TOOL,
) -> None:
    """Show what tools cost in tokens and dollars: definitions, arguments, results and their carrying.

    Example: toolsift spend --by server
    """
    store, filters = database.open(), scope.filters
    with asking(store, scope):
        totals = store.spend_totals(**filters)
        for sentence in (totals.sentence(), *totals.caveats()):
            note(sentence)
        match by:
            case By.PART:
                rows, columns = store.spend_breakdown(**filters), ["part", "side", "tokens", "share", "cost_usd"]
            case By.MENU:
                sizes = ["tools", "menu_tokens", "preamble_tokens", "prose_share", "budget_tokens", "budget_share"]
                rows, columns = store.menu_budget(**filters), ["agent", "model", "requests", *sizes]
            case By.DEFINITION:
                sizes = ["tokens", "prose_tokens", "structure_tokens", "prose_share", "family"]
                rows, columns = store.definitions(**filters), ["tool", "server", *sizes]
            case _:
                rows = store.spend(cast("Grouping", by.value), **filters)
                names = ["tool", "server"] if by == By.TOOL else [by.value]
                columns = [*names, "calls", *TOKEN_COLUMNS, "cost_usd", "wasted_share", "request_usd"]
    _show(rows, output, *columns)


def _verdicts_sentence(rows: "pl.DataFrame") -> str:
    verdicts = ", ".join(f"{verdict}: {count:,}" for verdict, count in Counter(rows["verdict"]).items())
    sentence = f"{counted(rows.height, 'offered tool')} had no call ({verdicts})."
    doomed = rows.filter(verdict="delete")
    if tokens := doomed["tokens_per_request"].sum():
        sentence += f" Deleting {doomed.height:,} takes {tokens:,} tokens off the menu."
    return sentence


def _show(rows: "pl.DataFrame", output: Output, *columns: str) -> None:
    """A terminal's table leaves out a column that these traces never fill, such as `server`."""
    show(rows, output, [name for name in columns if name in rows.columns and rows[name].is_not_null().any()])
