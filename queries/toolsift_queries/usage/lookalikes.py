"""Says which listed tools a called name may stand for, where the name could not be pinned to one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from toolsift_ingest.effects import kinds
from toolsift_ingest.match.actions import may_run_tools
from toolsift_ingest.words import name_words

# These logs give the server of every call that has one, so a call with none is to one of the client's own tools.
SERVER_NAMING_SOURCES = frozenset({"claude-code", "codex"})
LONG_NAME = 40  # Clients cut names to fit limits of about 64 characters, a server's prefix included.
KEPT_BY_A_CUT = 12
MAX_PARTS = 32

_PARTS = re.compile(r"[^\W_]+").findall


class Name(NamedTuple):
    """A row of names.sql."""

    tool_id: str
    name: str
    server: str | None
    is_in_catalog: bool
    holders: list[str | None]  # The agents whose recorded menus list it.
    callers: list[str | None]
    sources: list[str]
    is_called_bare: bool  # With no prefix.
    has_worked: bool
    names_others: bool  # In its arguments, so it is a wrapper, and its mentions say what it ran.
    is_called_directly: bool  # Not only through a dispatcher.

    @property
    def is_listed(self) -> bool:
        return self.is_in_catalog or bool(self.holders)


def lookalikes(names: Sequence[Name]) -> Iterator[tuple[str, str]]:
    """Each called `tool_id`, with each other one that it may stand for."""
    listed = [name for name in names if name.is_listed]
    by_letters: dict[str, list[Name]] = defaultdict(list)
    for tool in listed:
        by_letters[_letters(tool.name)].append(tool)
    bare_servers = {(agent, tool.server) for tool in listed if tool.is_called_bare for agent in tool.callers}
    for called in (name for name in names if name.callers):
        found = [tool for run in _runs(called.name) for tool in by_letters.get(run, ()) if _may_hold(called, tool)]
        is_own = called.server is None and SERVER_NAMING_SOURCES.issuperset(called.sources)
        # A name that never worked is one that the model made up.
        if called.has_worked and not called.is_listed and not is_own:
            found += [tool for tool in listed if _is_shortened(called, tool)]
            found = found or [tool for tool in listed if _has_same_subject(called, tool)]
            if not found and not called.names_others and not may_run_tools(called.name):
                found = [tool for tool in listed if _is_within_reach(called, tool, bare_servers)]
        yield from {(called.tool_id, tool.tool_id) for tool in found if tool is not called}


def _may_hold(called: Name, tool: Name) -> bool:
    """For a called name that holds a tool's name, with or without a prefix or a suffix."""
    if not called.is_listed:
        return True
    if _letters(called.name) == _letters(tool.name):
        return called.server is None or tool.server is None
    # A menu may show a catalog's tool under a gateway's name for it.
    return not called.is_in_catalog and not tool.holders


def _is_shortened(called: Name, tool: Name) -> bool:
    """Whether the call lost a part of the tool's name: a prefix, or what did not fit a limit."""
    ours, theirs = _letters(called.name), _letters(tool.name)
    was_cut = theirs.startswith(ours) or (len(theirs) > KEPT_BY_A_CUT and theirs[:KEPT_BY_A_CUT] in ours)
    if len(called.tool_id) >= LONG_NAME and was_cut:
        return True
    if ours not in _runs(tool.name):
        return False
    # One word, such as `read`, is in too many names. A catalog's name has no prefix to lose but its server's.
    is_one_word = len(name_words(called.name)) == 1
    return not (is_one_word and tool.is_in_catalog) or _letters(f"{tool.server}{called.name}") == theirs


def _has_same_subject(called: Name, tool: Name) -> bool:
    """As `get_task` and `fetch_tasks` have. Two servers' tools do not pass for each other."""
    ours, theirs = _nouns(called.name), _nouns(tool.name)
    is_alike = len(name_words(called.name)) > 1 and 2 * len(ours & theirs) >= len(ours | theirs) > 0
    return is_alike and (called.server is None or tool.server in (None, called.server))


def _is_within_reach(called: Name, tool: Name, bare_servers: set[tuple[str | None, str | None]]) -> bool:
    """A name like no other may be any tool that is called in the same way."""
    if tool.holders:
        return called.is_called_directly and not set(tool.holders).isdisjoint(called.callers)
    if called.server is not None:
        return called.server == tool.server
    is_spelt_alike = called.name[:1].isupper() == tool.name[:1].isupper()
    return is_spelt_alike and any((agent, tool.server) in bare_servers for agent in called.callers)


@cache
def _letters(name: str) -> str:
    return "".join(_PARTS(name.lower()))


@cache
def _runs(name: str) -> frozenset[str]:
    """The letters of each stretch of a name that lies between separators."""
    parts = _PARTS(name.lower())[-MAX_PARTS:]
    return frozenset("".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))


@cache
def _nouns(name: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s") for word in name_words(name) if len(word) > 2 and word not in kinds())
