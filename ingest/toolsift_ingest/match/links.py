"""The ids by which records in different traces and files can belong together."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

from toolsift_ingest.stored import Mark, Stored, digest, identity

_RANDOM_RUN = re.compile(r"[0-9A-Za-z]{12}").search
_MINUTE_NS = 60 * 10**9
Member = TypeVar("Member", bound=Hashable)


def is_unique(name: str | None) -> bool:
    """Whether an id looks random. `call_0`, `chatcmpl-123` and `functions.search:0` are used again and again."""
    return name is not None and ":" not in name and _RANDOM_RUN(name) is not None


def conversation_link(conversation_id: str) -> int:
    return digest(f"conversation {conversation_id}")


def strand_of(seen: Stored) -> int:
    if seen.trace_id:
        return digest(f"trace {seen.trace_id}")
    return conversation_link(seen.conversation_id) if seen.conversation_id else digest(identity(seen))


def links_of(seen: Stored) -> Iterator[str]:
    """Everything that `reconcile` may join on. A needless link costs time, never a wrong answer."""
    if seen.conversation_id:
        yield f"conversation {seen.conversation_id}"
    yield from unique_ids(seen)
    if seen.kind == "request":
        if seen.response_id and seen.trace_id and not is_unique(seen.response_id):
            yield f"response {seen.response_id} {(seen.started_ns or 0) // _MINUTE_NS}"
        elif seen.response_id and not seen.trace_id and not seen.history:
            yield f"response {seen.response_id}"
        if not seen.conversation_id:
            yield from filter(None, (continues(seen), leaves_off(seen)))


def unique_ids(seen: Stored) -> Iterator[str]:
    for response_id in (seen.response_id, seen.previous_response_id):
        if is_unique(response_id):
            yield f"response {response_id}"
    for mark in seen.items:
        if mark.kind == "call" and is_unique(mark.call_id):
            yield f"call {mark.call_id}"
    # The newest call in a history ties a request to the one before, whose own history ties it further back.
    for mark in reversed(seen.history):
        if mark.call_id:
            if is_unique(mark.call_id):
                yield f"call {mark.call_id}"
            break


def leaves_off(request: Stored) -> str | None:
    """Where a request leaves its conversation. The next one `continues` from the same place."""
    return _place([*request.history, *request.items]) if request.items else None


def continues(request: Stored) -> str | None:
    return _place(request.history)


def _place(marks: Sequence[Mark]) -> str | None:
    """The model's last output with the user's message before it, where both were recorded."""
    output = None
    for mark in reversed(marks):
        if output is None and mark.kind in ("assistant", "call"):
            output = mark
        elif output is not None and mark.kind == "user":
            if mark.text_hash is None or output.text_hash is None:
                return None
            return f"place {mark.text_hash} {output.tool} {output.text_hash}"
    return None


class Groups(Generic[Member]):
    """Disjoint sets."""

    def __init__(self) -> None:
        self.parents: dict[Member, Member] = {}

    def find(self, member: Member) -> Member:
        parents, root = self.parents, member
        while root in parents:
            root = parents[root]
        while member != root:
            parents[member], member = root, parents[member]
        return root

    def join(self, member: Member, into: Member) -> None:
        member, into = self.find(member), self.find(into)
        if member != into:
            self.parents[member] = into
