"""Sorts a bundle's observations into conversations."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from toolsift_ingest.match.duplicates import join_requests
from toolsift_ingest.match.links import Groups, continues, is_unique, leaves_off, unique_ids
from toolsift_ingest.match.merging import LABELS, OUTCOME_FIELDS, fill, order
from toolsift_ingest.match.spans import distinct, flatten
from toolsift_ingest.stored import Mark, Stored, digest, identity

_COUNTER = re.compile(r"\D{0,16}\d{1,4}").fullmatch
Unit = tuple[bool, str]  # Whether it is a conversation's own id; and that id, or else a trace's or a record's.


def conversations(observations: list[Stored]) -> dict[str, list[Stored]]:
    """Each conversation's id, and its observations in the order in which they happened."""
    observations = distinct([seen for seen in observations if seen.kind != "score"])
    transcripts = [seen for seen in observations if seen.kind == "transcript"]
    loose = [seen for seen in observations if seen.kind != "transcript"] if transcripts else observations
    found = _assign(*join_requests(flatten(loose))) if loose else {}
    for name, members in list(found.items()):
        if members[0].started_ns is None and members[-1].started_ns is not None:
            _place_undated(members)
        if _COUNTER(name) and all(
            seen.history and not (seen.trace_id or seen.previous_response_id) for seen in members
        ):
            found[name], *others = _by_history(members)
            found |= {f"{name}#{copy}": other for copy, other in enumerate(others, 2)}
    for transcript in _longest(transcripts):
        name = transcript.conversation_id or _made_up_id(transcript)
        marks = _marks(transcript)
        if name in found and _call_ids(marks) & _call_ids([mark for seen in found[name] for mark in seen.items]):
            # The same conversation was traced too: the transcript only fills gaps.
            found[name].append(Stored("turn", transcript.source, agent=found[name][0].agent, history=marks))
            fill(found[name][-1], transcript, OUTCOME_FIELDS)
            continue
        if name in found and transcript.history:  # It goes on from an earlier one.
            found[name] += _steps(transcript)
            continue
        own_id, copy = name, 1
        while name in found:
            copy += 1
            name = f"{own_id}#{copy}"
        found[name] = list(_steps(transcript))
    return found


def calls_made(found: dict[str, list[Stored]]) -> dict[str, str]:
    """The conversation that made each call with a unique id. A fork's history repeats them."""
    return {
        mark.call_id: name
        for name, observations in found.items()
        for seen in observations
        for mark in seen.items
        if mark.kind == "call" and mark.call_id and is_unique(mark.call_id)
    }


def _assign(observations: list[Stored], joined: list[tuple[Stored, Stored]]) -> dict[str, list[Stored]]:
    first_id = observations[0].conversation_id if observations else None
    if first_id and all(seen.conversation_id == first_id for seen in observations):
        return {first_id: observations}
    _adopt_subagents(observations)
    _share_ids_in_traces(sorted([*observations, *(seen for _, seen in joined)], key=order))
    groups: Groups[Unit] = Groups()
    for first, second in [*joined, *_ties(observations)]:
        unnamed, other = sorted((groups.find(_unit(first)), groups.find(_unit(second))))
        if not unnamed[0]:
            groups.join(unnamed, into=other)
    members: dict[Unit, list[Stored]] = defaultdict(list)
    for seen in observations:
        members[groups.find(_unit(seen))].append(seen)
    return {name if is_named else _made_up_id(seen[0]): seen for (is_named, name), seen in members.items()}


def _adopt_subagents(observations: list[Stored]) -> None:
    """A log that names a subagent as its conversation belongs to that subagent's conversation."""
    families: Groups[str] = Groups()
    for seen in observations:
        if seen.kind == "context" and not seen.trace_id and seen.thread and seen.conversation_id:
            families.join(seen.thread, into=seen.conversation_id)
    for seen in observations if families.parents else ():
        seen.conversation_id = seen.conversation_id and families.find(seen.conversation_id)


def _by_history(requests: list[Stored]) -> list[list[Stored]]:
    """Two request logs may each number their conversations from 1. Requests with no message in common are apart."""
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


def _place_undated(members: list[Stored]) -> None:
    """A line with no time, such as a request that got no response, follows the line before it in its file."""
    moments, moment = {}, 0
    for seen in sorted(members, key=lambda seen: seen.position):
        moment = moments[id(seen)] = seen.started_ns or moment
    members.sort(key=lambda seen: (moments[id(seen)], seen.position))


def _unit(seen: Stored) -> Unit:
    return (True, seen.conversation_id) if seen.conversation_id else (False, seen.trace_id or identity(seen))


def _made_up_id(seen: Stored) -> str:
    return seen.trace_id or f"{digest(identity(seen)) % 2**64:016x}"


def _share_ids_in_traces(observations: list[Stored]) -> None:
    """A span with no id, here or above it, takes that of the latest span in its trace that has one."""
    named: dict[str, list[Stored]] = defaultdict(list)
    for seen in observations:
        if seen.trace_id and seen.conversation_id:
            named[seen.trace_id].append(seen)
    for seen in observations:
        if not seen.conversation_id and (others := named.get(seen.trace_id or "")):
            seen.conversation_id = others[max(0, bisect_right(others, order(seen), key=order) - 1)].conversation_id


def _ties(observations: list[Stored]) -> Iterator[tuple[Stored, Stored]]:
    """Pairs of observations that share a unique id, or of which one continues the other's messages."""
    mentions: dict[str, Stored] = {}
    open_ends: dict[str, list[Stored]] = defaultdict(list)
    for seen in observations:
        for link in unique_ids(seen):
            yield mentions.setdefault(link, seen), seen
        if seen.kind != "request":
            continue
        last_call = next((mark.call_id for mark in reversed(seen.history) if mark.kind == "call"), None)
        is_tied = mentions.get(f"call {last_call}", seen) is not seen
        if (place := continues(seen)) and (ends := open_ends.get(place)) and not is_tied:
            own = next((end for end in ends[-64:] if _unit(end) == _unit(seen)), ends[-1])
            yield own, seen
            if len(ends) > 1:  # Two conversations that run alike each get one continuation.
                ends.pop(next(index for index in reversed(range(len(ends))) if ends[index] is own))
        if place := leaves_off(seen):
            open_ends[place].append(seen)


def _marks(transcript: Stored) -> list[Mark]:
    return [mark for step in transcript.steps for mark in step.items]


def _call_ids(marks: list[Mark]) -> set[str | None]:
    return {mark.call_id for mark in marks if is_unique(mark.call_id)}


def _longest(transcripts: list[Stored]) -> list[Stored]:
    """Without those that another with the same id only extends."""
    if len(transcripts) < 2:
        return transcripts
    spelt = sorted(
        (
            (seen.conversation_id or identity(seen), list(map(repr, _marks(seen))), index)
            for index, seen in enumerate(transcripts)
        )
    )
    extended = {
        index
        for (name, marks, index), (next_name, next_marks, _) in pairwise(spelt)
        if name == next_name and next_marks[: len(marks)] == marks
    }
    kept = [seen for index, seen in enumerate(transcripts) if index not in extended]
    return sorted(kept, key=lambda seen: (bool(seen.history), seen.started_ns or 0, identity(seen)))


def _steps(transcript: Stored) -> Iterator[Stored]:
    moment = transcript.started_ns
    for step in transcript.steps:
        fill(step, transcript, (*LABELS, "model", "provider", "menu", *OUTCOME_FIELDS))
        moment = step.started_ns = step.started_ns or moment
        yield step
