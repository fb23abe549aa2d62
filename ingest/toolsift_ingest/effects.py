"""Says what a tool does, and whether it reads, writes or destroys, from its name, description and annotations."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from toolsift_ingest.words import name_words

Effect: TypeAlias = Literal["read", "write", "destroy"]
READING_KINDS = frozenset({"get", "list", "search", "wait"})
WRITING_KINDS = frozenset({"create", "update", "delete", "act"})
OPENING_WORDS = 2  # The rest of a description often names what the tool does not do.

_ADVERB = re.compile(r"\w{4,}ly").fullmatch
_SENTENCE = re.compile(r"[.。](?:\s|$)|\n").split


class Verb(NamedTuple):
    word: str
    kind: str  # A key of `[verbs]` or `[weak_verbs]`.


@cache
def kinds(section: Literal["verbs", "weak_verbs", "risks"] = "verbs") -> dict[str, str]:
    """Each word of a section of effects.toml, with the key that it is listed under."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[section]
    return {word: key for key, listed in table.items() for word in listed.split()}


def effect_of(
    name: str,
    annotations: Mapping[str, Any] | None = None,
    *,
    action: str | None = None,
    description: str | None = None,
) -> Effect | None:
    """None where nothing says, as for a shell. MCP's annotations outweigh words; an action outweighs both."""
    hints = annotations or {}
    if hints.get("readOnlyHint") is True:
        return "read"
    if action and (effect := _named_effect(action, None)):
        return effect
    if hints.get("destructiveHint") is True:
        return "destroy"
    effect = _named_effect(name, description)
    if effect == "destroy" and hints.get("destructiveHint") is not False:
        return effect
    return "write" if effect == "destroy" or hints.get("readOnlyHint") is False else effect


def is_recovery(name: str, annotations: Mapping[str, Any] | None = None, *, description: str | None = None) -> bool:
    """Whether a tool is for emergencies, as `rollback_release` is and `list_rollbacks` is not."""
    is_read = effect_of(name, annotations, description=description) == "read"
    return not is_read and "recovery" in _risks(name, description)


@lru_cache(maxsize=16384)
def verb_of(name: str, action: str | None = None, description: str | None = None) -> Verb | None:
    """What a tool does, from its action, or else its name, or else its description's first sentence."""
    named = _own_words(name)
    described = _described_verb(description) if description else None
    for words in (name_words(action or ""), named):
        if verb := _first_verb(words, "verbs"):
            return verb
        if verb := _weak_verb(words):
            # `order_items` may order or list. A plain verb in the description decides.
            return described if described and words is named and _overrules(described, verb) else verb
    return described


def _named_effect(name: str, description: str | None) -> Effect | None:
    verb, words = verb_of(name, None, description), _own_words(name)
    kind = verb and verb.kind
    # `get_purge_status` only reads, but `find_and_delete` does not.
    later = {kinds().get(word) for word in words} if {"and", "or"}.intersection(words) else set()
    if kind in READING_KINDS and later.isdisjoint(WRITING_KINDS):
        return "read"
    if "destructive" in _risks(name, description):
        return "destroy"
    return "write" if kind in WRITING_KINDS or not later.isdisjoint(WRITING_KINDS) else None


def _risks(name: str, description: str | None) -> set[str]:
    words = _own_words(name) + _opening(description or "")[:OPENING_WORDS]
    found = [verb for place in range(len(words)) for verb in _spelt(words[place : place + 2])]
    risks = {kinds("risks")[word] for word in found if word in kinds("risks")}
    return risks | {"destructive" for word in found if kinds().get(word) == "delete"}


def _spelt(words: tuple[str, ...]) -> list[str]:
    """What a table may list the first word as: with the next one (`roll back`), alone, or as a verb inside it."""
    word = words[0]
    if word.isascii():
        return ["".join(words), word, word.removesuffix("s"), word.removesuffix("es")]
    return [known for known in (*kinds(), *kinds("risks")) if known in word]


def _own_words(name: str) -> tuple[str, ...]:
    return name_words(name.rpartition("__")[2] or name)


def _opening(description: str) -> tuple[str, ...]:
    return tuple(word for word in name_words(_SENTENCE(description.lstrip()[:120])[0]) if not _ADVERB(word))


def _overrules(described: Verb, weak: Verb) -> bool:
    if described.word not in kinds() or described.word in ("check", "validate", "verify", "load"):
        return False
    both = {described.kind, weak.kind}
    return bool(both & WRITING_KINDS) and bool(both & READING_KINDS) and weak.word != "query"


def _described_verb(description: str) -> Verb | None:
    if not (words := _opening(description)):
        return None
    first, last = words[0], words[-1]
    if words[1:3] == ("and", "replace"):
        return Verb("replace", "update")
    # `lists`, `searches`, `actualiza`.
    spellings = (first, first.removesuffix("s"), first.removesuffix("es"), f"{first}r")
    if verb := _first_verb(spellings, "verbs") or _weak_verb(spellings[:3]):
        return None if verb.word == "return" else verb
    if first.endswith("s") and words[1:2] in (("of",), ("in",), ("at",)):  # "Members of a channel".
        return Verb("list", "list")
    # German, Japanese and Korean end on their verb.
    return _first_verb((last,), "verbs") if (last.endswith("en") and len(last) > 6) or not last.isascii() else None


def _first_verb(words: tuple[str, ...], section: Literal["verbs", "weak_verbs"]) -> Verb | None:
    known, words = kinds(section), tuple(word for word in words if word != "and")
    for word, following in zip(words, (*words[1:], ""), strict=False):
        inside = [] if word.isascii() else sorted((verb for verb in known if verb in word), key=word.index)
        for spelling in (word + following, word, *inside):
            if spelling in known:
                return Verb(spelling, known[spelling])
    return None


def _weak_verb(words: tuple[str, ...]) -> Verb | None:
    """`refund_status` reads, though `refund_order` and `change_status` write."""
    first, last = _first_verb(words, "weak_verbs"), _first_verb(words[-1:], "weak_verbs")
    return last if first and last and last.kind in ("get", "search") and first.kind != "update" else first
