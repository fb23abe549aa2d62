"""Observations as a store keeps them: with hashes where the texts and menus were."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from toolsift_ingest.records import ItemKind, Seen


class Mark(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An `Item` without its content."""

    kind: ItemKind
    text_hash: int | None = None
    call_id: str | None = None
    tool: str | None = None
    is_error: bool = False
    selectors: tuple[tuple[str, str], ...] = ()  # The arguments that may name an action or a dispatched tool.
    server: str | None = None


PARTIAL, NAMES_ONLY, WHOLE = range(3)
MenuRef: TypeAlias = tuple[int, int]  # How complete the menu is, then its hash: the greater of two is the better.
Stored: TypeAlias = Seen[Mark, MenuRef]

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Stored).decode


def digest(data: str | bytes) -> int:
    """A signed 64-bit hash. Not for texts, which get a keyed one."""
    return xxh3_64_intdigest(data.encode() if isinstance(data, str) else data) - 2**63


def identity(seen: Stored) -> str:
    return seen.key or f"{seen.kind} {seen.trace_id} {seen.span_id}"


def decode_all(bodies: Iterable[bytes]) -> list[Stored]:
    """The observations of one bundle, each with its whole history."""
    by_body = {body: decode(body) for body in bodies}
    if extending := [seen for seen in by_body.values() if seen.extends is not None]:
        by_hash = {digest(body): seen for body, seen in by_body.items() if seen.kind != "call"}
        for seen in extending:
            chain = [seen]
            while (earlier := by_hash.get(chain[-1].extends or 0)) is not None:
                chain.append(earlier)
            history = chain.pop().history
            for later in reversed(chain):
                history = later.history = [*history, *later.history]
                later.extends = None
    return list(by_body.values())


def with_steps(observations: Iterable[Stored]) -> Iterator[Stored]:
    for seen in observations:
        yield seen
        yield from seen.steps


def text_hashes(observations: Iterable[Stored]) -> set[int]:
    marks = (mark for seen in with_steps(observations) for part in (seen.history, seen.items) for mark in part)
    return {mark.text_hash for mark in marks if mark.text_hash is not None}


def menu_hashes(observations: Iterable[Stored]) -> set[int]:
    return {seen.menu[1] for seen in with_steps(observations) if seen.menu}
