"""The words that merging and lint know, beside the verbs of effects.toml, and how prose is cut up."""

import re
from functools import lru_cache

from toolsift_ingest.words import name_words


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# They say which or how many, not what.
MODIFIERS = word_set(
    "a an the all any my me own new latest current recent available multiple single one bulk batch many default "
    "detail info information data api tool mcp and or"
)
PREPOSITIONS = word_set("to from for in into of on at by with as via per")
FILLERS = MODIFIERS | PREPOSITIONS | word_set("is are be it its this that use used when you your can will if specific")
# `article_getter` gets an article.
DOERS = {
    "getter": "get",
    "reader": "read",
    "fetcher": "fetch",
    "searcher": "search",
    "finder": "find",
    "lister": "list",
}
READ_ONLY = re.compile(r"\bread[- ]only\b|solo lectura|lecture seule|只读", re.IGNORECASE)
MONEY = word_set("credit refund charge payout")
APPROVAL = re.compile(
    r"\b(?:requires?|needs?|after|subject to|ask(?:s|ing)? for|obtain|only with)\s+(?:[\w'-]+\s+){0,4}"
    r"(?:approval|confirmation|sign-?off|consent)|\bmust be (?:approved|confirmed)|\bapproval (?:is )?required"
    r"|aprobación|approbation|genehmigung|需要?.{0,6}(?:审批|确认)|承認が必要",
    re.IGNORECASE,
)
# A sentence that tells the model when to keep away from a tool.
STEERING = re.compile(
    r"\b(?:do not|don't|never|not for|not to be|instead|rather than|avoid|prefer|unlike|only (?:use|for|when|if)"
    r"|use (?:\w+ ){0,2}only|no (?:la |lo )?us\w+|não use|n'utilise\w*|nicht (?:für|verwenden)|stattdessen)\b"
    r"|不要|请勿|不适用|使用しない",
    re.IGNORECASE,
)
# A sentence that warns of a limit, or of an effect that a caller might not expect.
CAUTION = re.compile(
    r"\b(?:must|warning|caution|careful|beware|note|important|expensive|irreversibl\w+|cannot|can't|undone|permanent\w*"
    r"|replac\w+|overwrit\w+|overrid\w+|existing|delet\w+|remov\w+|clear\w*|discard\w*|los[est]+|resets?|truncat\w+"
    r"|notif\w+|charg\w+|side effects?|deprecated)\b|必须|注意|覆盖|删除",
    re.IGNORECASE,
)

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<=[.!?])\s+|(?<=[。！？])|\n\s*+(?![a-z*•-])")
_TERMS = re.compile(r"[\u3000-\u9fff]|[^\W\d_]{2,}").findall


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    return word if len(word) < 3 or word.endswith(("ss", "us", "is", "as", "news")) else word.removesuffix("s")


@lru_cache(maxsize=16384)
def stems(name: str) -> tuple[str, ...]:
    return tuple(map(singular, name_words(name)))


def sentences(text: str) -> list[str]:
    return [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def terms(text: str) -> frozenset[str]:
    """The words of prose that carry meaning. Chinese and Japanese count by character."""
    return frozenset(singular(term) for term in _TERMS(text.lower())) - FILLERS


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)
