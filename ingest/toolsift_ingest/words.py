"""Splits the names of tools, parameters and fields into words."""

import re
import unicodedata
from functools import lru_cache

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+").findall
_WORDS_WITH_DIGITS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z][A-Z0-9]*(?![a-z])|[^\W_A-Za-z0-9]+").findall
_ACCENTS = re.compile("[\u0300-\u036f]")


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=16384)
def name_words(name: str, *, keep_digits: bool = False) -> tuple[str, ...]:
    """The lower-case words of a name in any style: snake, camel, kebab or dotted. `k8s` needs `keep_digits`."""
    return tuple(map(str.lower, (_WORDS_WITH_DIGITS if keep_digits else _WORDS)(without_accents(name))))


def snake_case(name: str) -> str:
    return "_".join(name_words(name, keep_digits=True))
