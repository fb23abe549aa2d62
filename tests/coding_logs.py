"""Builders of a coding agent's conversations in several projects, with two MCP servers."""

from datetime import UTC, datetime, timedelta

from traces import chat, tool

SHOP = ["mcp__shop__get_order", "mcp__shop__list_carriers"]
WIKI = ["mcp__wiki__search", "mcp__wiki__random_page", "mcp__wiki__delete_page"]
MONDAY = datetime(2026, 6, 1, 9, tzinfo=UTC)


def catalogs():
    def listed(name):
        return {"name": name.rpartition("__")[2], "description": "Does a job.", "inputSchema": {"type": "object"}}

    return [{"server": server, "tools": list(map(listed, names))} for server, names in (("shop", SHOP), ("wiki", WIKI))]


def sessions(project, called, offered=None, *, days=range(6), is_deferred=False):
    """One a day. Deferred tools are known by name alone."""
    menu = offered and [
        {"type": "function", "name": name, "defer_loading": True} if is_deferred else tool(name, "Does a job.")
        for name in offered
    ]
    steps = [(name, {"n": index}, "fine") for index, name in enumerate(called)]
    labels = {"project": project, "model": "gpt-4o", "tools": menu}
    return [
        chat(f"{project}-{day}", "Go", *steps, time=(MONDAY + timedelta(day)).isoformat(), **labels) for day in days
    ]
