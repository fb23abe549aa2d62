"""Lists that a library flattened into attribute keys, as in `gen_ai.prompt.12.tool_calls.0.name`."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from toolsift_ingest.read.dialects.limits import find_length_limit
from toolsift_ingest.read.messages import read_messages
from toolsift_ingest.read.messages.values import HIDDEN, RecentlyRead, as_text
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Item, Observation

Entries: TypeAlias = dict[int, dict[str, Any]]  # Each entry's fields, by its index.

_INDEXED = re.compile(r"(.+?)\.([0-9]{1,9})\.(.+)")
_recent: RecentlyRead[list[Item]] = RecentlyRead(8 * 2**20)


@lru_cache(maxsize=8192)
def _split_key(key: str) -> tuple[str, int, str] | None:
    match = _INDEXED.fullmatch(key)
    return (match[1], int(match[2]), match[3]) if match else None


def gather_lists(fields: dict[str, Any]) -> defaultdict[str, Entries]:
    """Each list's entries, by the part of the key before its index."""
    lists: defaultdict[str, Entries] = defaultdict(dict)
    for key, value in fields.items():
        if parts := _split_key(key):
            name, index, field = parts
            lists[name].setdefault(index, {})[field] = value
    return lists


def in_order(entries: Entries) -> list[dict[str, Any]]:
    return [entries[index] for index in sorted(entries)]


def read_flat_messages(
    entries: Entries, rebuild: Callable[[dict[str, Any]], dict[str, Any]], role: str, limit: int | None
) -> list[Item]:
    """`rebuild` makes an entry a message in OpenAI's shape. A value as long as `limit` was cut, and is left out."""
    items: list[Item] = []
    for fields in in_order(entries):
        if limit:
            fields = {key: HIDDEN if len(as_text(value)) == limit else value for key, value in fields.items()}
        text = as_text(fields)
        known = _recent.get((role, text))
        if known is None:
            known = _recent.keep((role, text), len(text), read_messages(rebuild(fields), role))
        items += known
    return items


def note_length_limit(span: Span, seen: Observation) -> int | None:
    limit = find_length_limit(span)
    seen.has_cut_values |= limit is not None
    return limit
