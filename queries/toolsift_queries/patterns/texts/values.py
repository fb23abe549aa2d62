"""Takes a JSON value apart into fields that SQL can compare."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple

from toolsift_ingest.masking import MASK
from toolsift_ingest.read.messages.values import parse_json
from toolsift_ingest.words import without_accents
from toolsift_queries.patterns.vocabulary import role_of

MAX_DEPTH = 7
MAX_ITEMS = 50
MAX_LINES = 1000

# Inside another field, these stand for it: `priority.name` is the priority.
_SELF_NAMES = frozenset({"name", "value", "text", "content", "select", "nodes", "start", "id", "key", "login"})
_LOWER = bytes.maketrans(ascii_uppercase.encode(), ascii_lowercase.encode())
_PUNCTUATION = bytes(code for code in range(128) if not chr(code).isalnum())
_CLASSES = bytes.maketrans(
    (ascii_uppercase + ascii_lowercase + digits).encode() + bytes(range(128, 256)),
    b"A" * 26 + b"a" * 26 + b"9" * 10 + b"x" * 128,
)
_without_repeats = partial(re.compile(r"(.{1,3}?)\1+", re.DOTALL).sub, itemgetter(1))
_DECIMAL = re.compile(r"-?9+(?:\.9+)?").fullmatch
_ID_PREFIX = re.compile(r"[A-Za-z]{1,4}[-_](?=\w*\d)|[A-Z]{1,4}(?=\d+(?![A-Z\d]))").match
_KEY_LINE = re.compile(r"^([ \t]*(?:- )?)\**([A-Za-z][\w ./-]{0,40}?)\** *:\**(?:[ \t]+(.*))?$", re.MULTILINE).findall


class Leaf(NamedTuple):
    path: tuple[str, ...]  # Without list positions.
    value: Any  # A scalar. An empty list or object is None.


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[Leaf]:
    """JSON inside a string is opened too."""
    if type(value) is str and value.startswith(('{"', '["', "[{")):
        value = parse_json(value, value)
    if type(value) not in (dict, list):
        yield Leaf(path, value)
    elif not value:
        yield Leaf(path, None)
    elif type(value) is list:
        for item in value[:MAX_ITEMS]:
            if type(item) is not list:
                yield from leaves(item, path)
    elif len(path) < MAX_DEPTH:
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))


def keyed_lines(text: str) -> dict[str, Any]:
    """YAML, or prose with a `Name: value` on each line. A name may come twice, so each holds a list."""
    top: dict[str, Any] = {}
    open_objects = [(-1, top)]
    for indent, key, value in _KEY_LINE(text)[:MAX_LINES]:
        while open_objects[-1][0] >= len(indent):
            open_objects.pop()
        inner: Any = value.strip().strip("\"'") or {}
        open_objects[-1][1].setdefault(key, []).append(inner)
        if not inner:
            open_objects.append((len(indent), inner))
    return top


@lru_cache(maxsize=16384)
def subject(path: tuple[str, ...]) -> str:
    """What a field is about, spelt alike in a request and its answer: `fields.Priority.name` is `priority`."""
    names = [name for name in path[:-1] if role_of(name, "keys") != "wrapper"] + list(path[-1:])
    while len(names) > 1 and names[-1] in _SELF_NAMES:
        names.pop()
    return ".".join(fold(name).removesuffix("s") for name in names)


def spell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "null" if value is None else str(value).lower()


def fold(text: str, length: int = 120) -> str:
    """The start of a value without case, accents, spaces or punctuation."""
    text = text[:length]
    if not text.isascii():
        text = without_accents(text).casefold()
    return text.encode(errors="replace").translate(_LOWER, _PUNCTUATION).decode()


def form(value: Any) -> tuple[str, str]:
    """A value's kind, and its shape: `Ada Lovelace` is a label shaped `Aa Aa`, and `inv_204` an id shaped `inv_9`."""
    if not isinstance(value, str):
        return ("null" if value is None else "flag" if isinstance(value, bool) else "number"), ""
    if MASK in value:
        return "masked", ""
    if len(value) > 200 or value.count(" ") > 3:
        return "text", ""
    kind, shape = _form_of_classes(without_accents(value).encode(errors="replace").translate(_CLASSES))
    prefix = _ID_PREFIX(value) if kind == "id" and "9" in shape else None
    return kind, f"{prefix[0]}9" if prefix else shape


@lru_cache(maxsize=16384)
def _form_of_classes(classes: bytes) -> tuple[str, str]:
    spelt = classes.decode()
    shape = _without_repeats(_without_repeats(spelt))
    if not spelt.strip():
        kind = "null"
    elif _DECIMAL(spelt):
        kind = "number"
    elif spelt.startswith("9999-99-99"):
        kind = "date"
    elif "@" in shape[1:] and " " not in shape:
        kind, shape = "email", "a@a"
    elif shape in ("Aa", "x") or (" " in shape and not set(shape).isdisjoint("Aax")):
        kind = "label"
    else:
        kind = "id"
    return kind, shape if len(shape) <= 10 and shape.isprintable() else ""
