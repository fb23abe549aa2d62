"""Builders of catalogs and of histories long enough to judge by, for the tests of collapse, the plan and lint."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from traces import chat, tool

MANUAL = (
    " Results are paged, and a page holds fifty records. The service allows six hundred requests a minute for each"
    " account. Dates are given in the zone of the workspace. Older clients may still send the expand parameter."
)


def wordy(name, description, required=(), **properties):
    """A definition that inherited its vendor's manual, as those that wrap an API do."""
    return tool(name, description + MANUAL, required, **properties)


def mcp(definition, **annotations):
    function = definition["function"]
    listed = {"name": function["name"], "description": function["description"], "inputSchema": function["parameters"]}
    return listed | ({"annotations": annotations} if annotations else {})


def catalog(*definitions, server=None):
    tools = [mcp(each) if "function" in each else each for each in definitions]
    return {"tools": tools} | ({"server": server} if server else {})


def history(tools, runs, *, days=40, first_day=0, prefix="c", model="gpt-4o", **labels):
    """One conversation for each list of calls, spread evenly over some days. A call may be a tool's name alone."""
    start = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=first_day)
    return [
        chat(
            f"{prefix}{number}",
            f"Task {number}",
            *((call, {"n": number}, {"answer": number}) if isinstance(call, str) else call for call in calls),
            tools=tools,
            model=model,
            timestamp=(start + timedelta(days=days * number / len(runs))).isoformat(),
            **labels,
        )
        for number, calls in enumerate(runs)
    ]


def decide(*decisions):
    """Write the decisions file. Each is (tool, choice), or (tool, "merge", into)."""
    tables = [
        f'[[decision]]\ntool = "{name}"\nchoice = "{choice}"\nreason = "agreed"\ndecided_on = 2026-04-01\n'
        + "".join(f'into = "{each}"\n' for each in into)
        for name, choice, *into in decisions
    ]
    Path("toolsift-decisions.toml").write_text("\n".join(tables))


def by(frame, key):
    return {row[key]: row for row in frame.to_dicts()}


def drafted(row):
    return json.loads(row["definition"])
