"""Which arguments of a recorded call a case may expect: those that the user spelt out, and ids from results."""

import re
from typing import Any

from toolsift_ingest.masking import MASK
from toolsift_queries.collapse.tool import Schema
from toolsift_queries.patterns.vocabulary import role_of

MAX_WORDS = 4
MAX_CHARACTERS = 120
# Two good calls may well differ in these.
INCIDENTAL_ROLES = ("paging", "option", "pattern", "statement", "command", "program")
_IDENTIFIER = re.compile(r"(?=\S*\d)[\w#.:/@-]{4,}", re.ASCII).fullmatch
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?([T ].*)?").fullmatch
_GAPS = re.compile(r"[\W_]+")
_MARK_OF_A_NAME = re.compile(r"[\d@_]").search


def key_arguments(
    arguments: dict[str, Any], parameters: dict[str, Schema], text: str, respelt: str | None = None, results: str = ""
) -> dict[str, Any]:
    """`respelt` is a parameter that the agent had to correct: there, letter case is the very thing to test."""
    kept = {}
    for name, value in arguments.items():
        if isinstance(value, dict):
            if inner := key_arguments(value, {}, text, results=results):
                kept[name] = inner
        elif (role := role_of(name, "parameters")) not in INCIDENTAL_ROLES:
            is_listed = "enum" in parameters.get(name, {})
            values = value if isinstance(value, list) else [value]
            is_fixed = is_listed or not any(_is_wording(each, role) for each in values)
            are_given = (
                _holds(text, each, is_listed or name == respelt) or (_is_id(each) and _holds(results, each, False))
                for each in values
            )
            if values and is_fixed and all(are_given):
                kept[name] = value
    return kept


def needs_more(arguments: dict[str, Any], required: list[str], text: str) -> bool:
    """Whether the call rests on a masked value, or on an id that came from somewhere other than the text."""
    for name in required:
        values = arguments.get(name)
        for value in values if isinstance(values, list) else [values]:
            is_amount = isinstance(value, int) and role_of(name, "parameters") != "id"
            if MASK in str(value) or (_is_id(value) and not is_amount and not _mentions(text, str(value))):
                return True
    return False


def _is_id(value: Any) -> bool:
    return isinstance(value, str | int) and _IDENTIFIER(str(value)) is not None and not _DATE(str(value))


def _mentions(text: str, identifier: str) -> bool:
    """However it is punctuated: `#W123` is mentioned by `W123`."""
    return identifier in text or _GAPS.sub("", identifier).casefold() in _GAPS.sub("", text).casefold()


def _is_wording(value: Any, role: str | None) -> bool:
    """A phrase or a search term can be put in many ways. A name or a code cannot."""
    if not isinstance(value, str):
        return False
    words = value.split()
    if len(words) > MAX_WORDS or len(value) > MAX_CHARACTERS:
        return True
    is_name = all(word[0].isupper() or _MARK_OF_A_NAME(word) for word in words)
    return not is_name and (role == "query" or len(words) > 1)


def _holds(text: str, value: Any, ignores_case: bool) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        return False
    # Word boundaries are those of ASCII, since some scripts put no space around a value.
    whole = rf"(?<![\w])(?<!\w[-.@/]){re.escape(str(value))}(?![\w])(?![-.@/]\w)"
    return MASK not in str(value) and re.search(whole, text, re.ASCII | (re.IGNORECASE * ignores_case)) is not None
