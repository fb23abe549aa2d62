"""Reads what a person typed for a decision, and refuses what the plan could not carry out."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from fnmatch import fnmatchcase
from typing import NamedTuple

from toolsift.decisions import Decision
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import listed

# What OpenAI, Anthropic and MCP all take as the name of a tool.
_NEW_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch


class Known(NamedTuple):
    """A row of decisions/tools.sql."""

    tool_id: str
    name: str
    server: str | None
    is_listed: bool  # By a menu or a catalog, and not only called.

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.tool_id, self.name, *([f"{self.server}/{self.name}"] if self.server else [])


def chosen_tools(names: Iterable[str], known: Sequence[Known]) -> list[str]:
    """The `tool_id`s that some names of tools, names of servers and patterns with `*` stand for."""
    tool_ids = list(dict.fromkeys(tool_id for name in names for tool_id in _meant(name, known)))
    if not tool_ids:
        raise ToolsiftError("Name at least one tool to decide about.")
    return tool_ids


def _meant(name: str, known: Sequence[Known]) -> list[str]:
    if named := _named(name, known):
        if len(named) > 1:
            raise ToolsiftError(f"Several servers have a tool called {name}. Name one of {listed(named)}.")
        return named
    pattern = name.lower() if "*" in name else None
    if matches := [
        tool.tool_id
        for tool in known
        if tool.is_listed
        and (tool.server == name or (pattern and any(fnmatchcase(each.lower(), pattern) for each in tool.spellings)))
    ]:
        return matches
    from rapidfuzz import process

    options = sorted({each for tool in known for each in (tool.tool_id, tool.server) if each})
    close = [match for match, *_ in process.extract(name, options, limit=3, score_cutoff=75)]
    hint = f"The closest are {listed(close)}." if close else "`toolsift tools` and `toolsift unused` list them."
    raise ToolsiftError(f"No tool or server {'fits' if pattern else 'is called'} {name!r}. {hint}")


def _named(name: str, known: Sequence[Known]) -> list[str]:
    exact = [tool.tool_id for tool in known if tool.tool_id == name]
    return exact or [tool.tool_id for tool in known if name in tool.spellings]


def check_target(tool_ids: Sequence[str], into: str, known: Sequence[Known], decided: Mapping[str, Decision]) -> None:
    """Refuse a merge that has no second tool, or whose target is leaving or cannot be a tool's name."""
    servers = {tool.server for tool in known if tool.tool_id in tool_ids}
    named = _named(into, [tool for tool in known if tool.is_listed])
    targets = [tool.tool_id for tool in known if tool.tool_id in named and (len(named) == 1 or tool.server in servers)]
    if not targets and not _NEW_NAME(into):
        raise ToolsiftError(f"{into!r} cannot be a tool's name. Use up to 64 letters, digits, `_` and `-`.")
    for target in set(targets).difference(tool_ids):
        if (earlier := decided.get(target)) and earlier.choice != "keep" and earlier.into != into:
            raise ToolsiftError(f"{target} cannot take over, since {earlier.clause()} Decide about it again first.")
    partners = {tool_id for tool_id, one in decided.items() if one.choice == "merge" and one.into == into}
    if len({*tool_ids, *targets, *partners}) < 2:
        raise ToolsiftError("A merge needs two tools. Add another, or merge this one into a tool that exists.")


def check_not_a_target(tool_ids: Collection[str], known: Sequence[Known], decided: Mapping[str, Decision]) -> None:
    """Refuse to take away a tool that others are to be merged into."""
    servers = {tool.tool_id: tool.server for tool in known}
    leaving = [tool for tool in known if tool.tool_id in tool_ids]
    for tool_id, one in decided.items():
        for tool in leaving if one.choice == "merge" and tool_id not in tool_ids else ():
            if one.into == tool.tool_id or (one.into == tool.name and servers[tool_id] == tool.server):
                raise ToolsiftError(f"{tool_id} is to be merged into {tool.tool_id}. Decide about it again first.")


def review_date(value: str | date, today: date) -> date:
    try:
        if isinstance(value, str):
            text = value.strip().lower()
            days = {"d": 1, "w": 7}.get(text[-1:])
            value = today + timedelta(days=int(text[:-1]) * days) if days else date.fromisoformat(text)
    except (ValueError, OverflowError) as error:
        raise ToolsiftError(f"{value!r} is not a date to look again. Use 2026-08-14, or a span such as 30d.") from error
    day = value.date() if isinstance(value, datetime) else value
    if day < today:
        raise ToolsiftError(f"The date to look again, {day}, has already passed.")
    return day
