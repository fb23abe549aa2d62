"""Where in an earlier result a chain finds the value that it passes on. The planner learns it; the proxy follows it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

EACH = "*"  # In a path: every item of a list.
MAX_DEPTH = 8
_TOKEN = r"""([^\s,;"'`()\[\]{}<>]+)"""
_LABEL = re.compile(r"[^\W\d_]+[^\w\n]{1,4}\Z")


class Source(Struct, frozen=True, omit_defaults=True):
    step: int  # From 0.
    path: tuple[str, ...] = ()  # Keys into a JSON result. Empty for the whole result.
    after: str | None = None  # In prose: the text just before the value, such as `Order id: `.

    def values(self, result: Any) -> list[Any]:
        """The distinct strings and numbers at this place."""
        if self.after is not None:
            tokens = re.findall(rf"\b{re.escape(self.after)}{_TOKEN}", result) if isinstance(result, str) else []
            return list(dict.fromkeys(token.rstrip(".:") for token in tokens))
        return list(dict.fromkeys(value for path, value in _leaves(_parsed(result)) if path == self.path))


class Step(Struct, omit_defaults=True):
    """One call of a chain."""

    tool: str
    takes: dict[str, str] = {}  # Each of its parameters, and what the chain calls it.
    carried: dict[str, Source] = {}


def sources_of(value: str | float, step: int, result: str) -> set[Source]:
    """Each place in a result that holds the value."""
    document = _parsed(result)
    found = {Source(step, path) for path, leaf in _leaves(document) if str(leaf) == str(value)}
    if found or not isinstance(document, str):
        return found
    starts = (match.start() for match in re.finditer(re.escape(str(value)), result))
    labels = (_LABEL.search(result[max(0, start - 40) : start]) for start in starts)
    return {Source(step, after=label[0]) for label in labels if label}


def _parsed(result: Any) -> Any:
    if not isinstance(result, str):
        return result
    try:
        return msgspec.json.decode(result)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return result.strip()


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        yield path, value
    elif isinstance(value, dict | list) and len(path) < MAX_DEPTH:
        for key, inner in value.items() if isinstance(value, dict) else ((EACH, item) for item in value):
            yield from _leaves(inner, (*path, key))
