"""The ids by which records in different traces and files can belong together."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from toolsift_ingest.ids import is_placeholder, is_unique, number_in
from toolsift_ingest.records import Seen
from toolsift_ingest.stored import Mark, Stored, digest, identity

MAX_TRACES_PER_LINK = 1000  # An id on more traces than this is a constant, and joins nothing.
FIRST_NUMBERS = 3  # A file's conversations up to this number are matched together, which shows that it has several.
_MINUTE_NS = 60 * 10**9
_NOT_A_WORD = re.compile(r"[\W_]+")
Member = TypeVar("Member", bound=Hashable)


def conversation_link(conversation_id: str) -> int:
    return digest(f"conversation {conversation_id}")


def trace_key_of(seen: Stored) -> int:
    if seen.trace_id:
        return digest(f"trace {seen.trace_id}")
    name = own_id(seen)
    return conversation_link(name) if name else digest(identity(seen))


def own_id(seen: Seen[Any, Any]) -> str | None:
    """Its conversation id, unless that is a placeholder. A transcript or an agent's log has bounds of its own."""
    name = seen.conversation_id
    return None if name and is_placeholder(name) and not (seen.thread or seen.kind == "transcript") else name


def links_of(seen: Stored) -> Iterator[str]:
    """Everything that matching may join on. A needless link costs time, never a wrong answer."""
    if name := own_id(seen):
        yield f"conversation {name}"
        if seen.export is not None and (number_in(name) or 0) <= FIRST_NUMBERS:
            yield f"export {seen.export}"
    if seen.lineage:
        yield from (f"log {log}" for log in (seen.lineage.log, seen.lineage.parent) if log)
    yield from unique_ids(seen)
    if seen.kind == "request":
        if seen.response_id and seen.trace_id and not is_unique(seen.response_id):
            yield f"response {seen.response_id} {(seen.started_ns or 0) // _MINUTE_NS}"
        elif seen.response_id and not seen.trace_id and not seen.history:
            yield f"response {seen.response_id}"
        if not name:
            yield from filter(None, (continues(seen), leaves_off(seen)))
    elif seen.kind == "score" and seen.response_id:
        yield f"response {seen.response_id}"
    for score in seen.steps if seen.span_id else ():
        yield from links_of(score)


def is_server_log(seen: Stored) -> bool:
    """A span of the same source has no key."""
    return seen.source == "mcp" and seen.kind == "call" and seen.key is not None


def bare_name(call: Mark) -> str:
    """A tool's name as its server and any client that renames it have it in common."""
    return _NOT_A_WORD.sub("", (call.tool or "").rpartition("__")[2])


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
