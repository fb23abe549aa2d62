"""Names a drafted tool and its actions, in the style of the tools that it replaces."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from toolsift_ingest.words import name_words
from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import PREPOSITIONS, singular

MAX_NAME = 64  # What OpenAI accepts.
MAX_NAMED_THINGS = 4


def _shared_verb(members: list[Traits]) -> str | None:
    return members[0].verb if len({each.verb for each in members}) == 1 else None


def merge_wordings(members: list[Traits], subject: list[str], actions: list[str]) -> list[list[str]]:
    """The best first. Where that is taken, the next says what is inside, so that the two can be told apart."""
    first, verb = members[0], _shared_verb(members)
    sides = ("actions",) if not any(m.is_read or m.is_write for m in members) else ("write", "change")
    sides = ("read", "lookup") if all(m.is_read for m in members) else sides
    topic = subject or ([] if first.namespace else _server_words(first)[:2] or list(first.nouns[:1]))
    plain = [[*topic, side] for side in sides]
    if verb and not subject:  # One operation on several things is named for the things.
        named = _either(_thing(each) for each in members if each.head) or topic
        return [[verb, *named], *plain] if named else plain
    if verb:
        usual = [*topic, verb] if all(each.words[0] != verb for each in members) else [verb, *topic]
        inside = _either(action.partition("_")[0] for action in actions if not action.startswith(verb))
        return [usual, *([[verb, *inside, *topic]] if inside else []), *plain]
    if sides == ("actions",) and first.namespace and subject:
        return [subject, *plain]
    inside = _either(each.verb for each in members if each.verb)
    return [plain[0], *([[*topic, *inside]] if inside else []), *plain[1:]]


def _either(words: Iterable[str]) -> list[str]:
    """`a b or c`. Nothing, where that would be too long for a name."""
    distinct = list(dict.fromkeys(words))
    if len(distinct) > MAX_NAMED_THINGS:
        return []
    return [*distinct[:-1], "or", distinct[-1]] if distinct[1:] else distinct


def _thing(traits: Traits) -> str:
    """The thing that a tool acts on, as its name spells it."""
    return next(word for word in traits.words if singular(word) == traits.head)


def _server_words(traits: Traits) -> list[str]:
    return [word for word in name_words(traits.tool.server or "") if word not in ("mcp", "server")]


def action_names(members: list[Traits], subject: list[str]) -> list[str]:
    """The shortest spelling that leaves each tool a name of its own."""
    for implied in ({*subject, _shared_verb(members)}, set(subject), set()):
        rests = [[word for word in each.words if implied.isdisjoint((word, singular(word)))] for each in members]
        names = ["_".join(rest[:-1] if rest and rest[-1] in PREPOSITIONS else rest) for rest in rests]
        if all(names) and len(set(names)) == len(names):
            return names
    names = [each.tool.bare_name for each in members]
    return names if len(set(names)) == len(names) else [each.tool.tool_id for each in members]


def draft_name(members: list[Traits], wordings: list[list[str]], taken: Collection[str]) -> str:
    """The first wording that is free, in the style of the members' names and under their prefix."""
    sample, first = max((each.tool.bare_name for each in members), key=len), members[0]
    prefix = first.namespace if len({each.namespace for each in members}) == 1 else ()

    def spell(words: list[str]) -> str:
        if "_" not in sample and "-" not in sample and re.search("[a-z][A-Z]", sample):
            name = "".join(
                word.capitalize() if place or sample[0].isupper() else word for place, word in enumerate(words)
            )
        else:
            name = ("-" if sample.count("-") > sample.count("_") else "_").join(words)
        return (first.tool.name.removesuffix(first.tool.bare_name) + name)[: MAX_NAME - 3]

    leads = [prefix] if prefix else [(), _server_words(first)]
    return first_free([spell([*lead, *words]) for lead in leads for words in wordings], taken)


def first_free(names: Sequence[str], taken: Collection[str]) -> str:
    numbered = (f"{names[0]}_{number}" for number in count(2))
    return next((name for name in names if name not in taken), None) or next(n for n in numbered if n not in taken)
