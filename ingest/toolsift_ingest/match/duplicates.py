"""Joins the records of one request that no parent link ties together."""

from collections import defaultdict

from toolsift_ingest.match.links import is_unique
from toolsift_ingest.match.merging import merge_request, overlap
from toolsift_ingest.stored import Stored

LOOK_BACK = 8  # Mocks give every response the same id, and each must not be compared with all before it.


def join_requests(observations: list[Stored]) -> tuple[list[Stored], list[tuple[Stored, Stored]]]:
    """The observations with each request once, and the pairs that were joined, which share a conversation."""
    by_id: dict[str, list[Stored]] = {}
    kept, joined = [], []
    previous = None
    for seen in _join_halves(observations):
        if seen.kind == "request":
            earlier = by_id.setdefault(seen.response_id, []) if seen.response_id else []
            first = (
                next((other for other in earlier[-LOOK_BACK:] if _same_response(other, seen)), None)
                if earlier
                else None
            )
            if first is None and previous and previous.trace_id != seen.trace_id and _traced_twice(previous, seen):
                first = previous
            if first:
                if not seen.trace_id and not first.trace_id:  # A log writes one response as several lines.
                    first.items = [*first.items, *(mark for mark in seen.items if mark not in first.items)]
                merge_request(first, seen)
                joined.append((first, seen))
                continue
            earlier.append(seen)
            previous = seen
        kept.append(seen)
    return _without_replays(kept, by_id), joined


def _join_halves(observations: list[Stored]) -> list[Stored]:
    """A batch job writes a request to one file and its response to another, under an id that nothing else has."""
    by_conversation: dict[str, list[Stored]] = defaultdict(list)
    for seen in observations:
        if seen.conversation_id and not seen.trace_id:
            by_conversation[seen.conversation_id].append(seen)
    joined = set()
    for pair in by_conversation.values():
        if len(pair) == 2 and pair[0].kind == pair[1].kind == "request":
            response, request = sorted(pair, key=lambda seen: len(seen.history))
            if request.history and not (response.history or request.items or request.usage or request.response_id):
                merge_request(response, request)
                joined.add(id(request))
    return [seen for seen in observations if id(seen) not in joined] if joined else observations


def _input(seen: Stored) -> int | None:
    return seen.usage.input_tokens if seen.usage else None


def _are_apart(first: Stored, second: Stored) -> bool:
    return bool(first.conversation_id and second.conversation_id and first.conversation_id != second.conversation_id)


def _same_response(first: Stored, second: Stored) -> bool:
    if first.trace_id and second.trace_id:
        agree = _input(first) == _input(second) or None in (_input(first), _input(second))
        signs = (agree, not _are_apart(first, second))
        return overlap(first, second) and (any(signs) if is_unique(first.response_id) else all(signs))
    if first.trace_id or second.trace_id:
        return is_unique(first.response_id)
    if first.conversation_id != second.conversation_id or first.history != second.history:
        return False
    # An id such as `msg_1` may be given again, to a subagent or to a request that was sent a second time.
    is_resent = bool(first.history) and first.started_ns != second.started_ns
    return is_unique(first.response_id) or (not is_resent and (first.thread == second.thread or _alike(first, second)))


def _alike(first: Stored, second: Stored) -> bool:
    """The same input, and the same output as far as each recorded it."""
    one, other = set(first.items), set(second.items)
    return _input(first) == _input(second) and (one >= other or one <= other)


def _traced_twice(first: Stored, second: Stored) -> bool:
    """Two instrumentors with content off leave only the same usage at the same moment."""
    if first.response_id and second.response_id:
        return False
    if not (first.trace_id and second.trace_id and first.usage and second.usage and first.usage.output_tokens):
        return False
    agree = _input(first) == _input(second) and first.usage.output_tokens == second.usage.output_tokens
    return agree and overlap(first, second) and not _are_apart(first, second) and first.items == second.items


def _without_replays(observations: list[Stored], by_id: dict[str, list[Stored]]) -> list[Stored]:
    """A forked log repeats its parent's responses, which were made and paid for once."""
    replays = set()
    for response_id, requests in by_id.items():
        if len(requests) > 1:
            first, *later = requests
            replays |= {
                id(seen)
                for seen in later
                if not seen.trace_id
                and _are_apart(first, seen)
                and (not seen.history or (is_unique(response_id) and seen.history == first.history and seen.started_ns))
                and _alike(first, seen)
            }
    return [seen for seen in observations if id(seen) not in replays] if replays else observations
