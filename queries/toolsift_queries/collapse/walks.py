"""Recorded walks of a chain, and what they show of where each argument comes from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from toolsift_ingest.words import name_words
from toolsift_queries.collapse.carrying import Source, sources_of
from toolsift_queries.collapse.tool import Tool

TAKEN_SHARE = 0.6  # Of the walks, those in which a value must first appear in a result to count as taken from it.
FOUND_SHARE = 0.9  # Those in which one place in that result must hold this value and no other.
ID_WORDS = frozenset({"id", "ids", "key", "keys", "number", "numbers"})


class Recorded(NamedTuple):
    conversation_id: str
    thread_index: int
    turn_index: int
    call_index: int
    tool_id: str
    outcome: str
    arguments: dict[str, Any] | None  # None where they were not recorded, or are no JSON object.
    result: str | None


def recorded(row: Sequence[Any]) -> Recorded:
    *labels, text, result = row
    try:
        arguments = msgspec.json.decode(text or "", type=dict[str, Any])
    except (msgspec.MsgspecError, RecursionError):
        arguments = None
    return Recorded._make([*labels, arguments, result])


class Stride(NamedTuple):
    """One call in a walk."""

    before: list[Recorded]  # The call that stands for each earlier step. Short where the walk did not come this way.
    call: Recorded
    start: int  # The step from which one call of the chain would have run: 0, or the last that was repeated.


def strides(calls: Iterable[Recorded], tool_ids: Sequence[str]) -> Iterator[Stride]:
    """`calls` are in order. A walk stays within one user turn."""
    walk: list[Recorded] = []
    start = 0
    for call in (call for call in calls if call.tool_id in tool_ids):
        place = tool_ids.index(call.tool_id)
        walk = walk if walk and walk[0][:3] == call[:3] else []
        if place > len(walk):
            yield Stride([], call, place)
            continue
        start = place if place == 0 or place < len(walk) else start
        walk = [*walk[:place], call]
        yield Stride(walk[:place], call, start)


class Origins(NamedTuple):
    carried: dict[str, Source]
    picked: list[str]  # Taken from a result, but from no one place in it: the model chose.
    own: set[str]  # Given another value than the same name has in an earlier step.


def origins_of(tool: Tool, earlier: Sequence[Tool], walks: Sequence[Stride]) -> Origins:
    """`walks` go through the earlier tools, and end in a call of this one."""
    namesakes = {name: step for step, each in reversed(list(enumerate(earlier))) for name in each.parameters}
    taken: Counter[str] = Counter()
    found: dict[str, Counter[Source]] = {}
    own: set[str] = set()
    for before, call, _ in walks:
        given = call.arguments or {}
        own.update(
            name for name, step in namesakes.items() if given.get(name) != (before[step].arguments or {}).get(name)
        )
        for name, value in given.items():
            # A word from a fixed list, such as `open`, is in many results without having been taken from them.
            if "enum" not in tool.parameters.get(name, {}) and (sources := _sources(name, value, before)) is not None:
                taken[name] += 1
                found.setdefault(name, Counter()).update(sources)
    origins = Origins({}, [], own)
    for name in sorted(name for name, count in taken.items() if count >= TAKEN_SHARE * len(walks)):
        best = min(
            found[name], key=lambda each: (-found[name][each], -each.step, len(each.path), str(each)), default=None
        )
        if best and found[name][best] >= FOUND_SHARE * len(walks):
            origins.carried[name] = best
        else:
            origins.picked.append(name)
    return origins


def _sources(name: str, value: Any, before: Sequence[Recorded]) -> set[Source] | None:
    """The places in earlier results that hold just this value. None if it did not first appear in a result."""
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(each, str | int | float) and not isinstance(each, bool) for each in values):
        return None
    sought = str(values[0])
    # A short value turns up anywhere by chance, so it counts only under a name that says it is an id.
    if not sought or (len(sought) <= 3 and ID_WORDS.isdisjoint(name_words(name)[-1:])):
        return None
    holders: list[tuple[int, str]] = []
    for step, call in enumerate(before):
        if not holders and sought in _texts(call.arguments):
            return None
        if call.result and (sought in call.result or sources_of(sought, step, call.result)):
            holders.append((step, call.result))
    sources = ((source, result) for step, result in holders for source in sources_of(sought, step, result))
    exact = {source for source, result in sources if list(map(str, source.values(result))) == list(map(str, values))}
    return exact if holders else None


def _texts(arguments: dict[str, Any] | None) -> set[str]:
    return {
        str(each) for value in (arguments or {}).values() for each in (value if isinstance(value, list) else [value])
    }
