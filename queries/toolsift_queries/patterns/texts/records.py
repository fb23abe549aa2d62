"""What a result shows of a write: its counts of change, and the fields of the record that was written."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from toolsift_ingest.read.messages.values import parse_json
from toolsift_ingest.words import name_words
from toolsift_queries.patterns.texts.unwrapping import unwrap
from toolsift_queries.patterns.texts.values import MAX_ITEMS, Leaf, fold, form, keyed_lines, leaves, spell, subject
from toolsift_queries.patterns.vocabulary import expression, role_of

MAX_CHARACTERS = 50_000
MAX_LEAVES = 1000
COUNT_CHARACTERS = 600  # Longer prose is a report, whose numbers may count anything.
RECORD_FIELDS = 5  # With an id and more fields than this, an object is a record, whose counters are its own.

_CLAUSES = re.compile(r"[\n;,，。!]|\.\s|\s\(|(?<![\s:])\s{2,}(?![\s:])|\s(?:in|from|and)\s").split
# A count comes before what it counts, or after a colon or a verb. In "cell 0" the number names a thing.
_NUMBER = re.compile(
    r"(?<![0-9a-z./#_-])(\d{1,9}|no|none|nothing|zero|keine?|aucune?|nenhuma?|ning[uú]na?)"
    r"(?= [^\W\d]|[^\W\d_a-z])|(?:(?<!\d)[:=：]|ed\b) *(\d{1,9})\)?\.?$",
    re.IGNORECASE,
).search
_COMMAND_TAG = re.compile(r"^(?:UPDATE|DELETE|INSERT \d+) (\d+)$", re.MULTILINE).findall
_DIFF_HEAD = re.compile(r"^--- .*\n\+\+\+ ", re.MULTILINE).search
_DIFF_LINES = re.compile(r"^[+-](?!\+\+ |-- )", re.MULTILINE).findall
_STATED = re.compile(
    r"""(\w+) ?(?:: |=)["'$€£]?(?:(-?\d+(?:\.\d+)?)(?![\w:/-]|[.,]\d| \w{3})|([^\n,;|()"']*[^\s,;|()"'.]))"""
).findall
_ID_WORDS = re.compile(r"[\w-]*\d[\w-]*").findall
_PARTICIPLE = re.compile(r"\b[a-z]{3,}ed\b").search


def counts(text: str) -> Iterator[tuple[str, int]]:
    """Each number that may count what was changed, with its label."""
    value, heading, _ = unwrap(text)
    if isinstance(value, list) and len(value) != 1 and not heading:
        yield "items returned", len(value)
    yield from _counts_in(heading, 0)
    yield from _counts_in(value, 0)


def _counts_in(value: Any, depth: int) -> Iterator[tuple[str, int]]:
    if isinstance(value, str):
        yield from _counts_in_prose(value)
    elif isinstance(value, list) and len(value) == 1:
        found = list(_counts_in(value[0], depth + 1)) if type(value[0]) is dict else []
        yield from found or ([] if depth else [("items returned", 1)])
    elif isinstance(value, dict) and depth < 5 and not ("id" in value and (depth or len(value) > RECORD_FIELDS)):
        for key, inner in value.items():
            label = " ".join(name_words(key)) or key
            if (count := _as_count(label, inner, len(value))) is not None:
                yield label, count
            elif type(inner) is dict and " " not in label and _PARTICIPLE(label) and _may_count(label):
                yield label, len(inner)
            elif type(inner) is not str or role_of(key, "keys") or key == "diff" or inner.startswith('{"'):
                yield from _counts_in(parse_json(inner, inner) if type(inner) is str else inner, depth + 1)


def _as_count(label: str, value: Any, siblings: int) -> int | None:
    if not _may_count(label) or (type(value) is not int and not _names_change(label)):
        return None
    if type(value) is bool:  # Among many fields, a flag describes the record.
        return int(value) if " " not in label and (value or siblings <= 3) else None
    if type(value) is list:
        return _as_count(label, value[0], siblings) if value == [0] else len(value)
    return min(int(value), 10**9) if str(value).isdecimal() and len(str(value)) < 20 else None


def _counts_in_prose(text: str) -> Iterator[tuple[str, int]]:
    if _DIFF_HEAD(text[:COUNT_CHARACTERS]):
        yield "lines changed in its diff", len(_DIFF_LINES(text))
    elif len(text) <= COUNT_CHARACTERS:
        yield from (("rows changed", int(count[:9])) for count in _COMMAND_TAG(text))
        for clause in _CLAUSES(text):
            if number := _NUMBER(clause.strip()):
                count = number[1] or number[2]
                label = " ".join(name_words(clause)[-6:])
                if _may_count(label) and (count.isdecimal() or _names_change(label)):
                    yield label, int(count) if count.isdecimal() else 0


def _may_count(label: str) -> bool:
    """A number that is not a status, an id, a time or a count of something else."""
    role = role_of(label, "keys") or role_of(label, "parameters")
    is_counter = role in (None, "total") or (role != "status" and _names_change(label))
    return is_counter and not expression("beside_change").search(label)


def _names_change(label: str) -> bool:
    return bool(expression("changed").search(label) or expression("driver_count").search(label) or _PARTICIPLE(label))


def fields(text: str, identities: frozenset[str], subjects: frozenset[str]) -> Iterator[tuple[Any, ...]]:
    """Rows of result_fields, after their key: what the record with one of `identities` holds for `subjects`."""
    value = unwrap(text[:MAX_CHARACTERS]).value
    is_prose = isinstance(value, str)
    value = _stated_fields(value) if is_prose else value
    record = _record_of(value, identities)
    if record is None and not isinstance(value, dict):
        return
    chosen = value if record is None else record
    pairs = [(chosen["name"], chosen["value"])] if type(chosen.get("name")) is str and "value" in chosen else []
    for path, inner in islice(leaves(chosen | dict(pairs)), MAX_LEAVES):
        names = subject(path).split(".")
        about = next((name for end in range(len(names), 0, -1) if (name := ".".join(names[:end])) in subjects), None)
        # What is inside a list belongs to its items.
        if not about and (len(names) == 1 or (record and type(record.get(path[0])) is dict)):
            about = _namesake(names, subjects)
        is_remark = record is None and path and role_of(path[0], "keys") == "message"
        if about and not is_remark and not (is_prose and inner in (None, "|", "|-", ">")):
            yield about, record is not None, *_spelt(Leaf(path, inner))


def _namesake(names: list[str], subjects: frozenset[str]) -> str | None:
    """A request or its answer may nest a field one level deeper than the other, as in `spec.size` and `size`."""
    found = [each for each in subjects if each.split(".")[1:] == names or [each] == names[1:]]
    return found[0] if len(found) == 1 else None


def _stated_fields(text: str) -> dict[str, Any]:
    """A short line of prose may give several fields, and names its record by any of its words."""
    if len(text) > COUNT_CHARACTERS or text.count("\n") > 3:
        return keyed_lines(text)
    stated = {name: number or words for name, number, words in _STATED(text)}
    return {f"#{word}": word for word in _ID_WORDS(text)} | keyed_lines(text) | stated


def _spelt(leaf: Leaf) -> tuple[str, str, str]:
    text = spell(leaf.value)
    return text[:200], fold(text, 5000), form(leaf.value)[0]


def _record_of(value: Any, identities: frozenset[str]) -> dict[str, Any] | None:
    """The outermost object that holds one of the identities and more than it."""
    level = [value]
    for _ in range(5):
        objects = [each for each in level if type(each) is dict]
        for each in objects:
            held = (fold(str(inner)) for inner in _own_values(each) if type(inner) in (str, int))
            if len(each) > 1 and not identities.isdisjoint(held):
                return each
        level = [inner for each in objects for inner in each.values()] + [
            item for each in level if type(each) is list for item in each[:MAX_ITEMS]
        ]
    return None


def _own_values(record: dict[str, Any]) -> Iterator[Any]:
    """Its values, with those under `metadata`, where some APIs keep a record's name."""
    for key, inner in record.items():
        value = inner[0] if type(inner) is list and len(inner) == 1 else inner
        yield from _own_values(value) if key == "metadata" and type(value) is dict else [value]
