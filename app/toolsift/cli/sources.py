"""Commands about where traces and tool lists come from."""

import os
import signal
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from toolsift.cli.options import Database, Format, Output, Scope
from toolsift.cli.output import note, note_coverage, show, write
from toolsift.plain_text import for_terminal
from toolsift_ingest.errors import ToolsiftError

if TYPE_CHECKING:
    import polars as pl

    from toolsift_ingest.masking import MaskingSettings
    from toolsift_ingest.store.file import StoreFile

STOP_SECONDS = 3
REJECTS_SHOWN = 10
PAGE_WIDTH = 110


def receive(
    database: Database,
    host: Annotated[str, Option(help="Address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(help="Port to listen on. 0 takes a free one.", min=0, max=65535)] = 4318,
    token: Annotated[str | None, Option(envvar="TOOLSIFT_TOKEN", help="Bearer token that senders must give.")] = None,
    max_request_mb: Annotated[int, Option(help="Largest request, uncompressed, in MiB.", min=1, max=256)] = 64,
    max_rate: Annotated[int, Option(help="Most requests a second.", min=1)] = 1000,
    max_spool_mb: Annotated[int, Option(help="Most MiB that may wait for the store.", min=1)] = 1024,
) -> None:
    """Receive traces and logs over OTLP/HTTP, until Ctrl-C.

    Example: toolsift receive --port 4318
    """
    from toolsift_ingest.live.receiver.options import ReceiverOptions
    from toolsift_ingest.live.receiver.service import Receiver
    from toolsift_ingest.wording import counted

    def open_store() -> "tuple[StoreFile, MaskingSettings]":
        store = database.open_or_create()
        return store.file, store.settings.masking

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    options = ReceiverOptions(host, port, token, max_request_mb << 20, max_rate, max_spool_mb << 20)
    receiver = Receiver(open_store, options, note)
    status = 0
    with suppress(KeyboardInterrupt):
        url = receiver.start()
        note(f"Receiving into {database.db}. Set OTEL_EXPORTER_OTLP_ENDPOINT={url} (http/protobuf). Ctrl-C stops.")
        if receiver.wait() not in (-signal.SIGINT, -signal.SIGTERM):
            note("toolsift: the listener stopped, perhaps for want of memory. Start the receiver again.")
            status = 2
    with suppress(KeyboardInterrupt):
        waiting = receiver.stop(STOP_SECONDS)
        note(f"Stopped. Loaded {counted(receiver.loaded, 'new record')}.")
        if waiting:
            note(f"Still in the spool: {counted(waiting, 'request')}. The next `receive` or `ingest` loads them.")
    if receiver.is_loading():
        os._exit(status)  # A commit is whole or absent, and its files stay in the spool.
    sys.exit(status)


def catalog(
    target: Annotated[list[str], Argument(help="The server's URL, or -- and the command that starts it.")],
    database: Database,
    server: Annotated[str | None, Option(help="Its name in your agent's settings. Default: its own.")] = None,
    agent: Annotated[str | None, Option(help="The agent that is offered these tools. Default: any.")] = None,
    header: Annotated[list[str] | None, Option(help="An HTTP header, as 'Name: value'. Repeatable.")] = None,
    timeout: Annotated[float, Option(help="Seconds to wait for the whole list.", min=0.1)] = 60,
    format: Annotated[Format, Option(help="How to print the changes.")] = Format.TABLE,
    output: Annotated[Path | None, Option(help="Also write the tool list to this JSON file.")] = None,
) -> None:
    """Store the tool list of a live MCP server, and print what changed since the last one.

    Example: toolsift catalog --server files -- npx -y @modelcontextprotocol/server-filesystem .
    """
    from toolsift_ingest.wording import counted

    pairs = [line.partition(":") for line in header or ()]
    if not all(name.strip() and colon and f"{name}{value}".isprintable() for name, colon, value in pairs):
        raise ToolsiftError("Write each --header as 'Name: value', on one line.")
    headers = {name.strip(): value.strip() for name, _, value in pairs}
    words = target[0] if len(target) == 1 and not Path(target[0][:255]).is_file() else target
    live = database.open_or_create().fetch_catalog(words, server=server, agent=agent, headers=headers, timeout=timeout)
    kinds = live.changes["change"].to_list()
    changed = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds)) or "no change"
    note(f"Stored {counted(live.tools, 'tool')} of {live.server}: {changed}.")
    if kinds or format is not Format.TABLE:
        show(live.changes, Output(format))
    if output:
        write(live.text, output)


def doctor(
    database: Database,
    scope: Scope,
    output: Output,
    rejects: Annotated[bool, Option("--rejects", help="List every record that could not be read.")] = False,
    files: Annotated[bool, Option("--files", help="List every file that was read or skipped.")] = False,
) -> None:
    """Say what each source recorded, which analyses that rules out, and the setting that records the rest.

    Example: toolsift doctor
    """
    store = database.open()
    if rejects and files:
        raise ToolsiftError("--rejects and --files are different tables. Ask for one at a time.")
    if rejects or files:
        show(store.rejects() if rejects else store.sources(), output)
        return
    facts = store.doctor(**scope.filters)
    note_coverage(store, scope)
    if output.format in (Format.JSON, Format.CSV) or (output.output and not output.format):
        show(facts, output)
        return
    lines = [
        line for (source,), rows in facts.group_by("source", maintain_order=True) for line in _checkup(source, rows)
    ]
    lines += _unread(store.rejects(), store.sources())
    write("".join(f"{for_terminal(line)}\n" for line in lines), output.output)


def _checkup(source: str, facts: "pl.DataFrame") -> list[str]:
    """Gaps with one remedy are told together."""
    from toolsift_ingest.wording import counted

    recorded = [name.replace("_", " ") for name in facts.filter(status="ok")["fact"]]
    lines = [source, *(_wrapped("Recorded: ", ", ".join(recorded)) if recorded else [])]
    for (fix,), gaps in facts.drop_nulls("fix").group_by("fix", maintain_order=True):
        for gap in gaps.iter_rows(named=True):
            counts = f"{gap['recorded']:,} of {counted(gap['total'], gap['unit'].removesuffix('s'))}"
            lines.append(f"  {gap['status'].capitalize()}: {gap['fact'].replace('_', ' ')} ({counts})")
            effect = "Rules out" if gap["status"] == "missing" else "For the rest, rules out"
            lines += _wrapped(f"  {effect}: ", gap["rules_out"][0].lower() + gap["rules_out"][1:])
        lines += _wrapped("  Fix: ", fix)
    return [*lines, ""]


def _wrapped(label: str, text: str) -> list[str]:
    first, rest = f"  {label}", " " * (2 + len(label))
    return textwrap.wrap(text, PAGE_WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False)


def _unread(rejects: "pl.DataFrame", files: "pl.DataFrame") -> list[str]:
    rejected = [
        f"{path}{f', line {line}' if line else ''}: {cause}" for path, line, cause in rejects.head(REJECTS_SHOWN).rows()
    ]
    skipped = files.drop_nulls("refusal").select("path", "refusal")
    sections = (
        (f"Rejected records: {rejects.height:,} (--rejects lists them)", rejected),
        (
            f"Skipped files: {skipped.height:,} (--files lists them)",
            [": ".join(row) for row in skipped.head(REJECTS_SHOWN).rows()],
        ),
    )
    lines = [line for title, rows in sections if rows for line in (title, *(f"  {row}" for row in rows))]
    return lines or ["No record was rejected."]
