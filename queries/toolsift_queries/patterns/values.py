"""Takes a JSON value apart into fields that SQL can compare."""

import re
from functools import lru_cache, partial
from itertools import count
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple

from toolsift_ingest.masking import MASK
from toolsift_queries.patterns.vocabulary import without_accents

MAX_FIELDS = 400
MAX_DEPTH = 6
MAX_ITEMS = 100

_LOWER = bytes.maketrans(ascii_uppercase.encode(), ascii_lowercase.encode())
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
_CLASSES = bytes.maketrans(
    (ascii_uppercase + ascii_lowercase + digits).encode() + bytes(range(128, 256)),
    b"A" * 26 + b"a" * 26 + b"9" * 10 + b"x" * 128,
)
_without_repeats = partial(re.compile(r"(.{1,3}?)\1+", re.DOTALL).sub, itemgetter(1))
_DECIMAL = re.compile(r"-?9+\.9+").fullmatch
_ID_PREFIX = re.compile(r"[A-Za-z]{1,4}[-_](?=\w*\d)|[A-Z]{1,4}(?=\d+(?![A-Z\d]))").match


class Leaf(NamedTuple):
    path: tuple[str, ...]  # Without list positions.
    record: int  # Shared by the fields of one object.
    is_listed: bool
    value: Any  # A scalar, or a list, which is followed by its items.


def leaves(value: Any) -> list[Leaf]:
    found: list[Leaf] = []
    records = count(1)

    def walk(value: Any, path: tuple[str, ...], record: int, is_listed: bool, depth: int) -> None:
        if len(found) >= MAX_FIELDS or depth > MAX_DEPTH:
            return
        if isinstance(value, dict):
            record = next(records)
            for key, inner in value.items():
                walk(inner, (*path, key), record, is_listed, depth + 1)
            return
        found.append(Leaf(path, record, is_listed, value))
        if isinstance(value, list):
            for item in value[:MAX_ITEMS]:
                walk(item, path, record, True, depth + 1)

    walk(value, (), 0, False, 0)
    return found


def scalars(arguments: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each scalar with its own key."""
    return [
        (leaf.path[-1] if leaf.path else key, leaf.value)
        for key, value in arguments.items()
        for leaf in leaves(value)
        if not isinstance(leaf.value, list)
    ]


def spell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "null" if value is None else str(value).lower()


def fold(text: str) -> str:
    """The start of a value without case, accents, spaces or punctuation."""
    text = text[:120]
    if not text.isascii():
        text = without_accents(text).casefold()
    return text.encode(errors="replace").translate(_LOWER, _PUNCTUATION).decode()


def form(value: Any) -> tuple[str, str]:
    """A value's kind, and its shape: `Ada Lovelace` is a label shaped `Aa Aa`, and `inv_204` an id shaped `inv_9`."""
    if not isinstance(value, str):
        return ("null" if value is None else "flag" if isinstance(value, bool) else "number"), ""
    if MASK in value:
        return "masked", ""
    if len(value) > 80 or value.count(" ") > 3:
        return "text", ""
    plain = value if value.isascii() else without_accents(value)
    kind, shape = _form_of_classes(plain.encode(errors="replace").translate(_CLASSES))
    prefix = _ID_PREFIX(value) if kind == "id" and "9" in shape else None
    return kind, f"{prefix[0]}9" if prefix else shape


@lru_cache(maxsize=16384)
def _form_of_classes(classes: bytes) -> tuple[str, str]:
    spelt = classes.decode()
    shape = _without_repeats(_without_repeats(spelt))
    if not spelt.strip():
        kind = "null"
    elif shape in ("9", "-9") or _DECIMAL(spelt):
        kind = "number"
    elif spelt.startswith("9999-99-99"):
        kind = "date"
    elif "@" in shape[1:] and " " not in shape:
        kind, shape = "email", "a@a"
    elif shape in ("Aa", "x") or (" " in shape and not set(shape).isdisjoint("Aax")) or set(shape) == set("Aax"):
        kind = "label"
    else:
        kind = "id"
    return kind, shape if len(shape) <= 10 and shape.isprintable() else ""
