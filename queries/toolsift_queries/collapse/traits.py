"""What a tool is about and what it may do, read from its name among its server's other names, and its definition."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from toolsift_ingest.effects import READING_KINDS, WRITING_KINDS, Verb, effect_of, is_recovery, kinds, verb_of
from toolsift_ingest.match.actions import ACTION_KEYS, action_parameter
from toolsift_ingest.words import name_words
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.collapse.words import (
    DOERS,
    MODIFIERS,
    MONEY,
    PREPOSITIONS,
    READ_ONLY,
    sentences,
    singular,
    stems,
)
from toolsift_queries.patterns.vocabulary import role_of

MIN_NAMESPACE_TOOLS = 3
# On a large server, an id that most tools take, such as the account's, says nothing of their subject.
MIN_AMBIENT_TOOLS = 12

_VERSION = re.compile(r"v?\d+").fullmatch


@dataclass(frozen=True, eq=False)
class Traits:
    tool: Tool
    namespace: tuple[str, ...]  # Words that lead many names and are not their subject: `jira` in `jira_get_issue`.
    words: tuple[str, ...]  # The rest of the name.
    verb: str | None  # As the name has it.
    nouns: tuple[str, ...]  # Singular, in order.
    head: str | None  # The thing acted on: `comment` in `add_issue_comment` and in `add_comment_to_issue`.
    identified: frozenset[str]  # What its required ids identify: `issue` for `issue_key`.
    is_read: bool
    is_write: bool  # A tool may be known as neither.
    is_destructive: bool
    is_irreversible: bool
    selector: tuple[str, list[str]] | None  # Of a tool that already holds several actions, with those that it lists.


def read_traits(tools: Iterable[Tool]) -> dict[str, Traits]:
    by_server = defaultdict(list)
    for tool in tools:
        by_server[tool.server].append(tool)
    return {tool.tool_id: server.traits(tool) for server in map(_Server, by_server.values()) for tool in server.tools}


class _Server:
    """The habits of one server's names."""

    def __init__(self, tools: list[Tool]) -> None:
        self.tools = tools
        self.marks_reads = any(tool.annotations.get("readOnlyHint") is True for tool in tools)
        taken = Counter(thing for tool in tools for thing in _identified(tool.parameters))
        self.things = frozenset(taken)
        is_large = len(tools) >= MIN_AMBIENT_TOOLS
        self.ambient = frozenset(thing for thing, count in taken.items() if is_large and count > 0.6 * len(tools))
        names = [_words(tool.bare_name) for tool in tools]
        self.namespaces = self._namespaces(names, ())
        plain = [words for words in (name[len(self._namespace(name)) :] for name in names) if len(words) > 1]
        firsts, lasts = (sum(_verb(words[place]) is not None for words in plain) for place in (0, -1))
        self.verb_place = -1 if lasts > firsts else 0 if 2 * firsts > len(plain) else None
        self.later_nouns = {singular(word) for words in plain for word in (words[:-1] if lasts > firsts else words[1:])}

    def _namespaces(self, names: list[tuple[str, ...]], above: tuple[str, ...]) -> set[tuple[str, ...]]:
        led = defaultdict(list)
        for name in names:
            if len(name) > 1 and not _is_verb(name[0]) and singular(name[0]) not in self.things:
                led[name[0]].append(name[1:])
        elsewhere = Counter(singular(word) for name in names for word in name[1:])
        found = set()
        for word, rests in led.items():
            # `note_create`, `note_get` and `note_tag_add` are about notes: mostly a verb alone follows the word.
            subjects = [noun for rest in rests if (noun := next((w for w in rest if _verb(w) is None), None))]
            is_varied = len(set(subjects)) > (1 if 3 * len(subjects) > 2 * len(rests) else 2)
            if len(rests) >= MIN_NAMESPACE_TOOLS * max(1, elsewhere[singular(word)]) and is_varied:
                found |= {(*above, word)} | (set() if len(above) > 1 else self._namespaces(rests, (*above, word)))
        return found

    def _namespace(self, name: tuple[str, ...]) -> tuple[str, ...]:
        return next((name[:size] for size in (3, 2, 1) if len(name) > size and name[:size] in self.namespaces), ())

    def _verb_in(self, words: tuple[str, ...]) -> str | None:
        """Many verbs are nouns too (`run`, `label`), so the place where this server puts its verbs decides first."""
        usual = words[self.verb_place or 0] if words else ""
        if _is_verb(usual):
            return usual
        is_no_noun = singular(usual) not in self.later_nouns and usual not in MODIFIERS
        if self.verb_place is not None and len(words) > 1 and _verb(usual) and is_no_noun:
            return usual
        named = next(filter(_is_verb, words), None)
        if named or self.verb_place is None or len(words) < 2:
            return named
        return usual if is_no_noun or _verb(usual) else None

    def traits(self, tool: Tool) -> Traits:
        name = _words(tool.bare_name)
        namespace = self._namespace(name)
        words = name[len(namespace) :]
        verb = self._verb_in(words)
        rest = list(words)
        if verb:
            del rest[words.index(verb) if self.verb_place != -1 else len(words) - 1 - words[::-1].index(verb)]
        # In `create_or_update_file` the second verb is no noun either.
        rest = rest[2:] if rest[:1] in (["or"], ["and"]) else rest
        nouns = _nouns(rest)
        before = _nouns(rest[: next((place for place, word in enumerate(rest) if word in PREPOSITIONS), None)])

        does = _verb(verb or "") or verb_of("" if verb else "_".join(words), None, tool.description)
        kind, hint = does and does.kind, tool.annotations.get("readOnlyHint")
        also_writes = not {"and", "or"}.isdisjoint(words) and any(kinds().get(word) in WRITING_KINDS for word in words)
        says_read_only = kind not in WRITING_KINDS and any(map(READ_ONLY.search, sentences(tool.description)[:1]))
        is_read = hint if isinstance(hint, bool) else (kind in READING_KINDS or says_read_only) and not also_writes
        facts = tool.bare_name, tool.annotations
        is_drastic = (
            kind == "delete"
            or effect_of(*facts, description=tool.description) == "destroy"
            or is_recovery(*facts, description=tool.description)
        )
        return Traits(
            tool,
            namespace,
            words,
            verb,
            nouns,
            (before or nouns or (None,))[-1],
            _identified(tool.required) - self.ambient,
            is_read,
            is_write=not is_read and (hint is False or self.marks_reads or kind in WRITING_KINDS),
            is_destructive=not is_read and is_drastic and tool.annotations.get("destructiveHint") is not False,
            is_irreversible=not is_read and (is_irreversible(does) or not MONEY.isdisjoint(nouns)),
            selector=action_parameter(tool.schema) or _unlisted_selector(tool),
        )


def is_irreversible(verb: Verb | None) -> bool:
    return verb is not None and kinds("risks").get(verb.word) == "irreversible"


def _words(name: str) -> tuple[str, ...]:
    """A drafted name needs the digits of `k8s`. Chinese and Japanese leave no gap between a verb and its noun."""
    words: list[str] = []
    for word in name_words(name, keep_digits=True):
        verb = None if word.isascii() else verb_of(word)
        words += filter(None, word.partition(verb.word)) if verb else [word]
    return tuple(words)


@lru_cache(maxsize=16384)
def _verb(word: str) -> Verb | None:
    """`rerun` and `unstar` are verbs because `run` and `star` are."""
    stem = word[2:] if word.startswith(("re", "un")) and len(word) > 4 else ""
    again = verb_of(stem)
    return verb_of(DOERS.get(word, word)) or (Verb(word, "act") if again and again.kind not in READING_KINDS else None)


def _is_verb(word: str) -> bool:
    """Hardly ever a noun, or at least listed as such."""
    return DOERS.get(word, word) in kinds() or (word.startswith("re") and kinds().get(word[2:]) == "run")


def _unlisted_selector(tool: Tool) -> tuple[str, list[str]] | None:
    """Many servers name their operations in prose alone, or with words that are not known as verbs."""
    for name in (name for name in tool.required if name in (*ACTION_KEYS, "method")):
        listed = tool.parameters[name].get("enum")
        return name, list(map(str, listed)) if isinstance(listed, list) else []
    return None


def _nouns(words: list[str]) -> tuple[str, ...]:
    nouns = (noun for noun in map(singular, words) if noun not in MODIFIERS and noun not in PREPOSITIONS)
    return tuple(dict.fromkeys(noun for noun in nouns if not _VERSION(noun)))


def _identified(parameters: Iterable[str]) -> frozenset[str]:
    return frozenset(
        stems(name)[-2] for name in parameters if len(stems(name)) > 1 and role_of(name, "parameters") == "id"
    )
