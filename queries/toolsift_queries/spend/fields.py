"""Finds the fields that make a tool's results large."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

Path = tuple[str, ...]

MOST_FIELDS = 3
LEAST_SHARE = 0.1
MAX_DEPTH = 8
MAX_KEYS = 60  # An object with more is a table keyed by ids, and not a record.
ITEM = "[]"


def heaviest_fields(results: Iterable[str]) -> list[tuple[str, float]]:
    """Paths such as `items[].body`, each with its share of the characters. Empty where the results are plain text."""
    sizes: Counter[Path] = Counter()
    for result in results:
        _weigh(result, (), sizes)
    children: dict[Path, list[Path]] = defaultdict(list)
    for path in filter(None, sizes):
        children[path[:-1]].append(path)
    least = LEAST_SHARE * sizes[()]

    def heavy(path: Path) -> list[Path]:
        """A field is named whole unless its heavy parts explain at least half of it."""
        parts = [part for child in children[path] if sizes[child] >= least for part in heavy(child)]
        return parts if not path or 2 * sum(sizes[part] for part in parts) >= sizes[path] else [path]

    def fields_of(path: Path) -> list[Path]:
        """A list that is the whole result has no name, so the fields of its items stand for it."""
        return [path] if set(path) - {ITEM} else [field for child in children[path] for field in fields_of(child)]

    paths = sorted((field for path in heavy(()) for field in fields_of(path)), key=lambda path: (-sizes[path], path))
    return [(".".join(path).replace(f".{ITEM}", ITEM), sizes[path] / sizes[()]) for path in paths[:MOST_FIELDS]]


def _weigh(value: Any, path: Path, sizes: Counter[Path]) -> int:
    if isinstance(value, str) and value[:1] in ("{", "["):
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(value)
    if len(path) >= MAX_DEPTH or not isinstance(value, dict | list):
        size = len(str(value))
    elif isinstance(value, list):
        size = sum(_weigh(item, (*path, ITEM), sizes) for item in value)
    else:
        is_record = len(value) <= MAX_KEYS
        size = sum(len(key) + _weigh(item, (*path, key if is_record else "*"), sizes) for key, item in value.items())
    sizes[path] += size
    return size
