"""What a result holds: once in brief for every structured one, and field by field for the few that rules look into."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolsift_ingest.messages.values import as_text
from toolsift_queries.patterns.unwrapping import unwrap
from toolsift_queries.patterns.values import Leaf, fold, leaves, spell
from toolsift_queries.patterns.vocabulary import name_words, role_of

MESSAGE_CHARACTERS = 1000
PROSE_CHARACTERS = 4000
MAX_PAYLOAD = 8

_CLAUSES = re.compile(r"[\n;|()，。；、（）]|[,.!](?:\s|$)|\s{2,}|: (?=\d+ [^\W\d])|(?<=[=:]\d)\s|\band\b").split
# A whole number on its own: no part of an id, a date or a decimal, and not a value that something was set to.
_COUNT = re.compile(r"(?<![A-Za-z\d_#$€£.:/-])\d[\d,]{0,11}(?![A-Za-z\d_%:-]|\.\d)|(?<=[a-z]:)\d{1,9}\b")
_NEW_VALUE = re.compile(r"(?:\b(?:to|is|at|auf|à|a|para|en)|为|至|到)\s*\d+\s*$")
_COMMAND_TAG = re.compile(r"^\s*(?:INSERT \d+|UPDATE|DELETE|MERGE|COPY) (\d+)\s*$", re.MULTILINE)
_XML_FIELD = re.compile(r"<(\w+)>([^<>]{1,200})</\1>")
_PROSE_FIELD = re.compile(r"(?:^|[,;|(]|\s\s|\t|\s(?=\w+=))\s*([^\W\d][\w -]{0,30}?)\s?[:=：]\s*([^\n,;|)]+?)(?=\s+\w+=|[\n,;|)]|$)", re.M)


class Summary(NamedTuple):
    """A row of result_summaries, after its key."""

    is_structured: bool
    is_flagged: bool
    message: str
    error: str | None = None
    warning: str | None = None
    statuses: str = ""
    exit_code: int | None = None
    items: int | None = None
    payload: str = ""


class _Envelope:
    """Sorts the outer keys of a structured result into what it says about the call, and what it answers."""

    def __init__(self) -> None:
        self.said: dict[str, list[str]] = {"message": [], "error": [], "warning": [], "status": []}
        self.exit_code: int | None = None
        self.items: int | None = None
        self.payload: list[str] = []

    def read(self, key: str, value: Any, depth: int) -> None:
        role = role_of(key, "keys")
        if role == "aside" or len(self.payload) > MAX_PAYLOAD * 4:
            return
        if role in ("error", "warning"):
            if value and value not in ("0", "ok", "none"):
                self.said[role].append(as_text(value)[:MESSAGE_CHARACTERS])
        elif isinstance(value, dict) and depth < 4:
            if not value and depth < 2:
                self.items = self.items or 0
            for inner_key, inner in value.items():
                self.read(inner_key, inner, depth + 1)
        elif isinstance(value, list | dict):
            self.items = (self.items or 0) + len(value)
        elif role == "exit" and type(value) is int:
            self.exit_code = int(value != 0)
        elif role == "status" and depth <= 2:
            self.said[role].append(f"{'_'.join(name_words(key))}={spell(value)[:40]}")
        elif isinstance(value, str) and (role == "message" or (role == "wrapper" and depth <= 1)):
            self.said["message"].append(value[:MESSAGE_CHARACTERS])
        elif value is None or (role == "total" and value == 0) or (key == "found" and value is False):
            self.items = self.items or 0
        elif role != "wrapper" or value != 0 or depth <= 1:
            self.payload.append(fold(spell(value)) or "-")


def summarise(text: str) -> Summary:
    value, heading, is_flagged = unwrap(text)
    if not isinstance(value, dict | list):
        return Summary(False, is_flagged, spell(value)[:MESSAGE_CHARACTERS])
    envelope = _Envelope()
    envelope.read("", value, 0)
    message, error, warning, statuses = ("\n".join(filter(None, parts)) for parts in envelope.said.values())
    return Summary(
        True,
        is_flagged,
        f"{heading}\n{message}".strip(),
        error or None,
        warning or None,
        statuses.lower(),
        envelope.exit_code,
        envelope.items,
        " ".join(envelope.payload[:MAX_PAYLOAD]),
    )


def fields(text: str) -> Iterator[tuple[Leaf, str | None]]:
    """Each value with its role. Prose also gives its `key: value` pairs, and its numbers with the words around them."""
    value, heading, _ = unwrap(text)
    waiting = leaves(value) + leaves(heading) * bool(heading)
    for leaf in waiting:
        roles = [role_of(key, "keys") for key in leaf.path]
        role = "former" if "former" in roles else roles[-1] if roles else "message"
        if role in ("message", "wrapper") and isinstance(leaf.value, str) and not leaf.is_listed:
            if len(leaf.path) == 1 and isinstance(inner := unwrap(leaf.value).value, dict | list):
                waiting += [each._replace(path=(*leaf.path, *each.path)) for each in leaves(inner) if each.path]
            else:
                yield from _prose_fields(leaf.value[:PROSE_CHARACTERS])
        yield leaf, role


def _prose_fields(prose: str) -> Iterator[tuple[Leaf, str | None]]:
    prose = _XML_FIELD.sub(r"\n\1: \2\n", _COMMAND_TAG.sub(r"\1 rows affected", prose))
    for key, value in _PROSE_FIELD.findall(prose):
        yield Leaf((key,), 0, False, value.strip("\"'. ")), "stated"
    for clause in _CLAUSES(prose):
        if counts := _COUNT.findall(_NEW_VALUE.sub("", clause[:200])):
            yield Leaf((clause.strip()[:200],), 0, False, min(int(n.replace(",", "")) for n in counts)), "counted"
