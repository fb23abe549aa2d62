"""Reads vocabulary.toml, and looks names up in it."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

WRITING_KINDS = frozenset({"create", "update", "delete", "act"})

_ONLY = frozenset({"only", "nur", "solo", "seulement", "apenas"})
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+").findall
_ACCENTS = re.compile("[\u0300-\u036f]")
_ACCENTED = re.compile(r"\[(?:\\.|[^\]])*\]|([à-ž])")
_ADVERB = re.compile(r"\w{4,}ly").fullmatch
_SENTENCE = re.compile(r"[.。](?:\s|$)|\n").split
_IMPERATIVE = re.compile(
    r"\s*(?!Returns?|Gives?|Reports?|Provides?|Tells?)[A-Z][a-z-]+ (?:an?|the|all|one|every\w*) "
).match
_NOT_LATIN = re.compile("[\u0400-\u1fff\u2600-\uffff]").search


class Verb(NamedTuple):
    word: str
    kind: str  # A key of `[verbs]` or `[weak_verbs]`.


@cache
def _vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def meanings(section: str) -> dict[str, str]:
    """Each word of a section, with the key that it is listed under."""
    return {word: key for key, listed in _vocabulary()[section].items() for word in listed.split()}


def undone_states() -> str:
    """Pairs such as `close=open`, each between spaces."""
    pairs = (f"{verb}={state}" for verb, states in _vocabulary()["undone"].items() for state in states.split())
    return f" {' '.join(pairs)} "


@cache
def phrases() -> dict[str, str]:
    """One regular expression for each kind of phrase."""
    expressions = {}
    for kind, lines in _vocabulary()["phrases"].items():
        latin = "|".join(_ACCENTED.sub(_either_spelling, line) for line in lines if not _NOT_LATIN(line))
        whole_words = f"(?:^|[^a-z0-9])(?:{latin.replace(' ', '[ _]')})(?:[^a-z0-9]|$)"
        expressions[kind] = "|".join([whole_words, *filter(_NOT_LATIN, lines)])
    return expressions | dict(_vocabulary()["expressions"])


def _either_spelling(match: re.Match[str]) -> str:
    return f"[{match[1]}{without_accents(match[1])}]" if match[1] else match[0]


def without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=16384)
def name_words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name in any style: snake, camel, kebab or dotted."""
    return tuple(word.lower() for word in _WORDS(without_accents(name)))


@lru_cache(maxsize=16384)
def role_of(name: str, section: str) -> str | None:
    """What a parameter or a result's key is for. `section` is `parameters` or `keys`."""
    words, roles = name_words(name), meanings(section)
    if (role := roles.get("_".join(words))) or not words or section != "parameters":
        return role
    if _ONLY.intersection(words) and any(meanings("verbs").get(word) == "get" for word in words):
        return "rehearsal"
    # `customer_id` is an id, but `credit_limit` is no page size.
    role = roles.get(words[-1])
    return role if role in ("id", "name", "query", "pattern") or words[-1] in ("cursor", "offset") else None


def verb_of(name: str, action: str | None = None, description: str | None = None) -> Verb | None:
    """What a tool does, from its action, or else its name, or else its description's first sentence."""
    named = tuple(word for word in name_words(name.rpartition("__")[2] or name) if word != "and")
    described = _described_verb(description, named) if description else None
    for words in (name_words(action or ""), named):
        if verb := _first_verb(words, "verbs"):
            return verb
        if verb := _weak_verb(words):
            # `order_items` may order or list. A plain verb in the description settles it.
            return described if described and words is named and _overrules(described, verb) else verb
    return described


def _overrules(described: Verb, weak: Verb) -> bool:
    if described.word not in meanings("verbs") or described.word in ("check", "validate", "verify", "load"):
        return False
    kinds = {described.kind, weak.kind}
    return bool(kinds & WRITING_KINDS) and bool(kinds & {"get", "list", "search"}) and weak.word != "query"


def is_imperative(description: str | None) -> bool:
    """Whether a description opens as "Waive the fees" does, whatever its verb."""
    return _IMPERATIVE(description or "") is not None


def _described_verb(description: str, named: tuple[str, ...]) -> Verb | None:
    words = [word for word in name_words(_SENTENCE(description.lstrip()[:120])[0]) if not _ADVERB(word)]
    if not words:
        return None
    first = words[0]
    if words[1:3] == ["and", "replace"]:
        return Verb("replace", "update")
    # `lists`, `searches`, `actualiza`.
    spellings = (first, first.removesuffix("s"), first.removesuffix("es"), f"{first}r")
    if verb := _first_verb(spellings, "verbs") or _weak_verb(spellings[:3]):
        return None if verb.word == "return" else verb
    # "Members of a channel" has no verb, and lists.
    is_plural = any(word.endswith("s") for word in (first, *named[-1:]))
    if is_plural and words[1:2] in (["of"], ["in"], ["at"]):
        return Verb("list", "list")
    # German, Japanese and Korean end on their verb.
    return (
        _first_verb((words[-1],), "verbs")
        if (words[-1].endswith("en") and len(words[-1]) > 6) or not words[-1].isascii()
        else None
    )


def past_forms(words: tuple[str, ...]) -> list[str]:
    """How each word of a name would begin as a past participle, were it a regular verb."""
    forms = []
    for word in (word for word in words if len(word) > 3):
        forms += [f"{word.removesuffix('e')}ed", f"{word}{word[-1]}ed"]
        if word.endswith("ar"):  # Spanish and Portuguese.
            forms += [f"{word[:-1]}do", f"{word[:-1]}da"]
        elif word.endswith("en"):  # German, where `ge` follows any prefix.
            forms += [f"{word[:cut]}ge{word[cut:-2]}t" for cut in (0, 2, 3)] + [f"{word[:-2]}t"] * (len(word) > 7)
    return forms


def _first_verb(words: tuple[str, ...], section: str) -> Verb | None:
    kinds = meanings(section)
    for word, following in zip(words, (*words[1:], ""), strict=False):
        inside = [] if word.isascii() else sorted((known for known in kinds if known in word), key=word.index)
        for spelling in (word + following, word, *inside):
            if spelling in kinds:
                return Verb(spelling, kinds[spelling])
    return None


def _weak_verb(words: tuple[str, ...]) -> Verb | None:
    """`refund_status` reads, though `refund_order` and `change_status` write."""
    first, last = _first_verb(words, "weak_verbs"), _first_verb(words[-1:], "weak_verbs")
    return last if first and last and last.kind in ("get", "search") and first.kind != "update" else first
