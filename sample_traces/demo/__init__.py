"""A seeded generator of synthetic traces: ninety days of two agents that carry too many tools."""

import json
from datetime import timedelta
from pathlib import Path

import msgspec
import zstandard

from .catalog import list_tools
from .spans import Offer, Recorder
from .story import NEW_SERVER, REMOVED_TOOL, SEARCH_REWORDED, SERVER_ARRIVED, SERVERS, TOOL_REMOVED, Story
from .traffic import conversations

SEED = 1


def write_demo(folder: Path, story: Story, seed: int = SEED) -> list[Path]:
    """Write an MCP catalog for each version of each server, and the OTLP traces. Returns the two files."""
    start = timedelta(days=story.days[0])
    listings = [(start, server, list_tools(server)) for server in SERVERS] + [
        (TOOL_REMOVED, "tracker", list_tools("tracker", without=[REMOVED_TOOL])),
        (SEARCH_REWORDED, "tracker", list_tools("tracker", without=[REMOVED_TOOL], is_reworded=True)),
        (SERVER_ARRIVED, NEW_SERVER, list_tools(NEW_SERVER)),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    catalogs, offers, in_force = folder / "catalogs.jsonl", {}, {}
    with catalogs.open("w", encoding="utf-8") as listed:
        for when, server, tools in listings:
            print(
                json.dumps({"server": server, "time": (story.monday + when).isoformat(), "tools": tools}), file=listed
            )
            in_force[server] = tools
            offers[when] = Offer([tool for catalog in in_force.values() for tool in catalog])

    traces = folder / "traces.jsonl.zst"
    with zstandard.open(traces, "wb") as lines:
        for day in story.days:
            exports = [
                Recorder(script, flow, story.monday, offers[max(at for at in offers if at <= script.when)]).export()
                for flow, script in conversations(day, seed)
            ]
            lines.write(msgspec.json.encode({"resourceSpans": exports}) + b"\n")
    return [catalogs, traces]
