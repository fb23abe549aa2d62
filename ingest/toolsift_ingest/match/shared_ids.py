"""Conversation ids that more than one conversation has: a constant, or a number that other files use too."""

from collections import defaultdict
from itertools import pairwise

from toolsift_ingest.ids import is_placeholder, is_unique, number_in
from toolsift_ingest.match.links import FIRST_NUMBERS, Groups, conversation_link
from toolsift_ingest.stored import Mark, Stored, identity

# An id without a digit is taken for a constant past any of these. Few conversations reach them.
MAX_FRESH_STARTS = 20
MAX_TRACES = 200
IDLE_NS = 30 * 60 * 10**9  # Without traces or messages, only a pause shows where one conversation ends.
_LEAST_NUMBERED = 3  # Conversations in a file, below which it may as well go on from another file.


def drop_constant_ids(observations: list[Stored], crowded: frozenset[int]) -> None:
    """Their records are then tied as those with no id are: by trace, call ids and repeated history."""
    named: dict[str | None, list[Stored]] = defaultdict(list)
    for seen in observations:
        named[None if seen.thread else seen.conversation_id].append(seen)
    for name, members in named.items():
        if name and (is_placeholder(name) or _acts_constant(name, members) or conversation_link(name) in crowded):
            for seen in members:
                seen.conversation_id = None


def _acts_constant(name: str, members: list[Stored]) -> bool:
    if len(members) <= MAX_FRESH_STARTS or _has_digit(name):
        return False
    fresh_starts = {
        seen.trace_id or seen.history[-1]
        for seen in members
        if seen.history
        and not (seen.previous_response_id or seen.is_fragment)
        and all(mark.kind in ("system", "user") for mark in seen.history)
    }
    return len(fresh_starts) > MAX_FRESH_STARTS or len({seen.trace_id for seen in members}) > MAX_TRACES


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


class Exports:
    """The files among a bundle's records that each number their conversations."""

    def __init__(self, observations: list[Stored]) -> None:
        self._overlapping: Groups[int] = Groups()  # Files that hold the same record share their numbers.
        self._names: dict[int, set[str | None]] = defaultdict(set)
        holders: dict[str | None, int] = {}
        for seen in observations:
            if seen.export is not None:
                self._overlapping.join(
                    seen.export, into=holders.setdefault(seen.trace_id or identity(seen), seen.export)
                )
                self._names[seen.export].add(seen.conversation_id)

    def split(self, number: int, members: list[Stored]) -> list[list[Stored]]:
        """Files of different formats are taken to show the same conversations, and stay together."""
        exports: dict[str | None, int] = {}
        sources: dict[int, set[str]] = defaultdict(set)
        for seen in members:
            if seen.export is not None and (number > FIRST_NUMBERS or len(self._names[seen.export]) >= _LEAST_NUMBERED):
                export = exports[seen.trace_id or identity(seen)] = self._overlapping.find(seen.export)
                sources[export].add(seen.source)
        if len(sources) < 2 or not set.intersection(*sources.values()):
            return [members]
        parts: dict[int, list[Stored]] = defaultdict(list)
        export = next(iter(exports.values()))
        for seen in members:  # A record from any other file goes with the one before it.
            export = exports.get(seen.trace_id or identity(seen), export)
            parts[export].append(seen)
        return list(parts.values())


def split_shared_id(name: str, members: list[Stored], exports: Exports) -> list[list[Stored]]:
    """The conversations that one id stands for, usually one."""
    if (number := number_in(name)) is not None:
        if all(seen.history and not (seen.trace_id or seen.previous_response_id) for seen in members):
            return _split_by_history(members)
        return exports.split(number, members)
    if (
        len(members) > MAX_TRACES
        and not _has_digit(name)
        and not any(s.thread or s.trace_id or s.history for s in members)
    ):
        return _split_at_pauses(members)
    return [members]


def _split_by_history(requests: list[Stored]) -> list[list[Stored]]:
    """Requests with no message in common are apart."""
    groups: Groups[int] = Groups()
    first_with: dict[Mark, int] = {}
    for index, seen in enumerate(requests):
        for mark in (*seen.history, *seen.items):
            if mark.kind in ("user", "assistant") or is_unique(mark.call_id):
                groups.join(index, into=first_with.setdefault(mark, index))
    apart: dict[int, list[Stored]] = defaultdict(list)
    for index, seen in enumerate(requests):
        apart[groups.find(index)].append(seen)
    return list(apart.values())


def _split_at_pauses(members: list[Stored]) -> list[list[Stored]]:
    parts = [members[:1]]
    for before, seen in pairwise(members):
        if before.started_ns and seen.started_ns and seen.started_ns - (before.ended_ns or before.started_ns) > IDLE_NS:
            parts.append([])
        parts[-1].append(seen)
    return parts
