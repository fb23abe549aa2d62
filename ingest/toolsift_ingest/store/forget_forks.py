"""Takes a forgotten conversation out of the forks that replay it, and leaves them what is their own.

The table `forgotten` keeps hashes of the conversation's ids and messages, so that this also works on later loads.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from toolsift_ingest import stored
from toolsift_ingest.ids import is_unique
from toolsift_ingest.match.links import trace_key_of
from toolsift_ingest.stored import Mark, Stored, digest, identity, with_steps

# Mixed into the hash of a link or a text. A link that is itself in `forgotten` keeps whole traces out.
REPLAYED = 0x5EED_F02C_5EED_F02C
ObservationRow = tuple[int, int, int, int, bytes]


def signs_of(made: Iterable[Stored], *, with_texts: bool = True) -> set[int]:
    """The hashes by which a copy of these observations is known."""
    signs: set[int] = set()
    for seen in with_steps(made):
        signs.update(_record_signs(seen))
        if seen.lineage:
            signs.add(_sign(f"log {seen.lineage.log}"))
        # A result or a history can hold the id of a call that another conversation made.
        marks = [mark for mark in seen.items if mark.kind == "call" and is_unique(mark.call_id)]
        marks += [mark for mark in (*seen.history, *seen.items) if with_texts and not is_unique(mark.call_id)]
        signs.update(sign for sign in map(_mark_sign, marks) if sign is not None)
    return signs


def signs_in(observations: Iterable[Stored]) -> set[int]:
    """Every hash that `without_replays` may look up."""
    signs: set[int] = set()
    for seen in with_steps(observations):
        signs.update(_record_signs(seen), _ancestor_signs(seen))
        signs.update(sign for sign in map(_mark_sign, [*seen.history, *seen.items]) if sign is not None)
    return signs


def without_replays(observations: Iterable[Stored], signs: Container[int]) -> list[tuple[Stored, Stored | None]]:
    """Each observation of a fork, with what is left of it. They must have their whole histories."""
    traces: dict[int, list[Stored]] = defaultdict(list)
    for seen in observations:
        traces[trace_key_of(seen)].append(seen)
    return [
        (seen, _own_part(seen, signs))
        for members in traces.values()
        if any(sign in signs for seen in with_steps(members) for sign in _ancestor_signs(seen))
        for seen in members
    ]


def row_of(seen: Stored) -> ObservationRow:
    body = stored.encode(seen)
    return digest(identity(seen)), digest(body), trace_key_of(seen), 1 + len(seen.steps), body


def _own_part(seen: Stored, signs: Container[int]) -> Stored | None:
    items, history = ([mark for mark in part if _mark_sign(mark) not in signs] for part in (seen.items, seen.history))
    # A request with an id of its own was paid for, even if it said the same again.
    is_emptied = bool(seen.items) and not items and not is_unique(seen.response_id)
    if is_emptied or any(sign in signs for sign in _record_signs(seen)):
        return None
    steps = [own for step in seen.steps if (own := _own_part(step, signs))]
    return replace(seen, items=items or (), history=history or (), steps=steps or ())


def _ancestor_signs(seen: Stored) -> Iterator[int]:
    """Only ids show a fork: unrelated conversations share messages too."""
    names = [f"response {name}" for name in (seen.response_id, seen.previous_response_id) if is_unique(name)]
    names += [f"call {mark.call_id}" for mark in (*seen.history, *seen.items) if is_unique(mark.call_id)]
    if seen.lineage and seen.lineage.parent:
        names.append(f"log {seen.lineage.parent}")
    return map(_sign, names)


def _record_signs(seen: Stored) -> Iterator[int]:
    if is_unique(seen.response_id):
        yield _sign(f"response {seen.response_id}")
    if seen.lineage and seen.lineage.place:
        yield _sign(f"place {seen.lineage.place}")


def _mark_sign(mark: Mark) -> int | None:
    if is_unique(mark.call_id):
        return _sign(f"call {mark.call_id}")
    if mark.call_id:  # An id such as `call_1` is used again, and so are arguments, but seldom both.
        return _sign(f"call {mark.call_id} {mark.text_hash}")
    return None if mark.text_hash is None else mark.text_hash ^ REPLAYED


def _sign(link: str) -> int:
    return digest(link) ^ REPLAYED
