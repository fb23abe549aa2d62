"""What changed around the agents: their menus, definitions, models and service versions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift_ingest.wording import counted, listed
from toolsift_queries import runner

ABSENCE_CHANCE = 0.001  # A tool has left a menu once so long an absence would be rarer than this.
ROLLOUT = timedelta(days=1)  # The same change, reaching several agents within this, is one change.
QUOTED_CHARACTERS = 160
SENTENCE_END = re.compile(r"\.\s+|[\n。]+")
ARRIVALS, DEPARTURES = ("tool_added", "server_added"), ("tool_removed", "server_removed")


class Event(NamedTuple):
    """A row of changes.sql."""

    agent: str | None
    changed_at: datetime
    kind: str
    tool_id: str | None
    server: str | None
    before: str | None
    after: str | None
    schema_before: str | None
    schema_after: str | None


class Change(Struct, frozen=True):
    changed_at: datetime  # Of the first request that shows it.
    kind: str
    summary: str
    detail: str | None
    agents: list[str]
    server: str | None
    tool_ids: list[str]


def read_events(connection: DuckDBPyConnection) -> list[Event]:
    """Oldest first. The connection's window must have no start, or what was there before it would read as new."""
    rows = runner.run(connection, "review/changes", chance=ABSENCE_CHANCE).fetchall()
    rows += runner.run(connection, "review/catalog_changes").fetchall()
    return sorted(map(Event._make, rows), key=lambda event: event.changed_at)


def removals(events: Iterable[Event]) -> dict[tuple[str | None, str], datetime]:
    """When each tool left an agent's menu, by agent and `tool_id`, for those that have not come back."""
    gone = {}
    for event in events:
        if event.tool_id and event.kind in DEPARTURES:
            gone[event.agent, event.tool_id] = event.changed_at
        elif event.tool_id and event.kind in ARRIVALS:
            gone.pop((event.agent, event.tool_id), None)
    return gone


def changes_of(events: Iterable[Event]) -> list[Change]:
    """One change for each server's tools that came, went or were reworded together, and each model and version."""
    groups: dict[tuple[str | None, ...], list[list[Event]]] = defaultdict(list)
    for event in events:
        like = groups[event.kind, event.server, None if event.tool_id else event.after]
        if like and _belongs(event, like[-1][0]):
            like[-1].append(event)
        else:
            like.append([event])
    changes = [_change(group) for like in groups.values() for group in like]
    return sorted(changes, key=lambda change: (change.changed_at, change.summary))


def _belongs(event: Event, first: Event) -> bool:
    if event.agent == first.agent:
        return event.changed_at == first.changed_at
    return event.changed_at - first.changed_at <= ROLLOUT


def _change(events: Sequence[Event]) -> Change:
    first = events[0]
    tools = sorted({event.tool_id for event in events if event.tool_id})
    detail = None
    match first.kind.partition("_"):
        case ("server", _, verb):
            summary, detail = f"Server {first.server} {verb}, with {counted(len(tools), 'tool')}", f"{listed(tools)}."
        case ("tool", _, verb):
            summary = f"{listed(tools, 4)} {verb}"
            detail = _rewording(first) if verb == "reworded" and len(tools) == 1 else None
        case _:
            summary = f"{first.kind.replace('_', ' ').capitalize()} {first.after} came into use, after {first.before}"
    agents = sorted({event.agent for event in events if event.agent})
    return Change(first.changed_at, first.kind, summary, detail, agents, first.server, tools)


def _rewording(event: Event) -> str:
    from difflib import SequenceMatcher

    parts = []
    old, new = (SENTENCE_END.split((text or "").strip().rstrip(".")) for text in (event.before, event.after))
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    if edits:
        _, old_start, old_end, new_start, new_end = edits[0]
        verb, sentences = (
            ("now", new[new_start:new_end]) if new_start < new_end else ("no longer", old[old_start:old_end])
        )
        text = ". ".join(sentences).strip(". ")
        parts.append(f'It {verb} says "{text[:QUOTED_CHARACTERS]}{"…" * (len(text) > QUOTED_CHARACTERS)}".')
    before, after = _parameters(event.schema_before), _parameters(event.schema_after)
    differences = {
        "added": after.keys() - before.keys(),
        "removed": before.keys() - after.keys(),
        "changed": {name for name in before.keys() & after.keys() if before[name] != after[name]},
    }
    parts += [f"Parameters {verb}: {listed(sorted(names))}." for verb, names in differences.items() if names]
    return " ".join(parts) or "Its schema changed."


def _parameters(schema: str | None) -> dict[str, Any]:
    """Each parameter's schema, and whether it is required."""
    match json.loads(schema or "null"):
        case {"properties": dict(properties), **rest}:
            required = rest.get("required")
            return {
                name: (value, isinstance(required, list) and name in required) for name, value in properties.items()
            }
    return {}
