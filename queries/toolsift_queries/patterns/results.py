"""What a result holds: once in brief for every structured one, and field by field for the few that rules look into."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from toolsift_ingest.read.messages.values import as_text
from toolsift_queries.patterns.unwrapping import unwrap
from toolsift_queries.patterns.values import Leaf, fold, leaves, spell
from toolsift_queries.patterns.vocabulary import name_words, phrases, role_of

MESSAGE_CHARACTERS = 1000
PROSE_CHARACTERS = 1500
SENTENCE_CHARACTERS = 240
MAX_PAYLOAD = 8
MAX_KEYS = 40

_CLAUSES = re.compile(
    r"[\n;|()，。；、（）]|[,.!](?:\s|$)|(?<!:)(?<!\s)\s{2,}|: +(?=\d+ (?!B\b)[^\W\d])|(?<=[=:]\d)\s|\band\b"
).split
# A whole number on its own: no part of an id, a date or a decimal, and not a value that something was set to.
_COUNT = re.compile(r"(?<![A-Za-z\d_#$€£.:/-])\d[\d,]{0,11}(?=B\b|(?![A-Za-z\d_%:-]|\.\d))|(?<=[a-z]:)\d{1,9}\b")
_NEW_VALUE = re.compile(r"(?:\b(?:to|is|at|auf|à|a|para|en)|为|至|到)\s*\d+\s*$")
_COMMAND_TAG = re.compile(r"^\s*(?:INSERT \d+|UPDATE|DELETE|MERGE|COPY|\(integer\)) (\d+)\s*$", re.MULTILINE)
_ENCODED = re.compile(rf'\{{"|{_COMMAND_TAG.pattern}').match  # An answer of its own, under whatever key.
_ONE_ROW_TABLE = re.compile(r"(?:[-+]+\n)?(.+)\n[-+|: ]{3,}\n(.+)(?:\n[-+]+|\n\(1 row\))?\s*").fullmatch
_SPOKEN_FIELD = re.compile(
    r"\b([A-Za-z_]{3,30}) (?:is (?:at |set to |still )?|(?=\d))(\d+(?:\.\d+)?\b(?![-:/])|[a-z]+(?=[.,;]|$))"
).findall
_QUANTITY = re.compile(r"(?<![\w:./-])([1-9]\d{0,5}) ([a-z]{3,20})\b").findall
_EMPTY_LIST = re.compile(r"(?<=[:=] )\[\]")
_FLAGS = {"true": True, "false": False}
_LAST_KEY = re.compile(r"(\w+):$").search
_NUMBER_DRESSING = re.compile(r"[$€£](?=\d)|(?<=\d),(?=\d{3}\b)")
_MEASURE = re.compile(r"(-?\d+(?:\.\d+)?) ?(?:%|°?[CF]|[a-z]{1,2}|[A-Z]{3})\.?\s*").fullmatch
_XML_FIELD = re.compile(r"<(\w+)>([^<>]{1,200})</\1>")
_PROSE_FIELD = re.compile(
    r"(?:^|[,;|(]|[.\s]\s|\t|\s(?=\w+=))\s*([^\W\d](?:[\w-]| (?! )){0,30}?) {0,20}[:=：]\s*"
    r"([^\n,;|)]+?)(?=\s+\w+=|  |[\n,;|)]|$)",
    re.M,
)


class Summary(NamedTuple):
    """A row of result_summaries, after its key."""

    is_structured: bool
    is_flagged: bool
    message: str
    heading: str | None = None
    has_error_key: bool = False
    warning: str | None = None
    statuses: str = ""
    exit_code: int | None = None
    items: int | None = None
    has_blank: bool = False
    payload: str = ""
    identities: str = ""
    handles: str = ""


class _Envelope:
    """Sorts the keys outside a result's lists into what it says about the call, and what it answers."""

    def __init__(self) -> None:
        self.said: dict[str, list[str]] = {"message": [], "error": [], "warning": [], "status": []}
        self.exit_code: int | None = None
        self.items: int | None = None
        self.has_blank = False
        self.has_id = False
        self.sentences: list[str] = []
        self.advice: list[str] = []
        self.values: dict[str, list[str]] = {"payload": [], "total": [], "identity": [], "handle": []}

    def read(self, key: str, value: Any, depth: int, is_outer: bool) -> None:
        """Only wrappers lie around an outer key. Inside a record, a `message` or a `status` is the record's own."""
        role = role_of(key, "keys")
        if isinstance(value, list) and (name_words(key)[-1:] == ("errors",) or _lists_faults(value)):
            role = "error"
        elif not is_outer and role in self.said and not (role == "warning" and depth < 4):
            role = None
        if role == "advice":
            self.advice += [value[:MESSAGE_CHARACTERS]] if isinstance(value, str) else []
        elif role == "aside":
            self.values["handle"] += [fold(value)] if isinstance(value, str) else []
        elif role in ("error", "warning"):
            if value and value not in ("0", "ok", "none"):
                self.said[role].append(_in_words(value)[:MESSAGE_CHARACTERS])
        elif isinstance(value, dict) and depth < 4:
            self.has_blank |= not value
            if role == "wrapper" and "meta" in key.lower():  # Its other numbers count retries and the like.
                value = {name: each for name, each in value.items() if type(each) is not int or role_of(name, "keys")}
            for inner_key, inner in islice(value.items(), MAX_KEYS):
                self.read(inner_key, inner, depth + 1, is_outer and (not depth or role in ("wrapper", "status")))
        elif isinstance(value, list | dict):
            self.items = (self.items or 0) + len(value)
        elif role == "exit" and type(value) is int:
            self.exit_code = int(value not in (0, 200))  # Some services return HTTP's codes under such a key.
        elif role == "status" or (role == "exit" and isinstance(value, str) and value.isdigit()):
            self.said["status"].append(f"{'_'.join(name_words(key))}={spell(value)[:40]}")
        elif isinstance(value, str) and (role == "message" or (role == "wrapper" and is_outer)):
            self.said["message"].append(value[:MESSAGE_CHARACTERS])
        elif value is None or (role == "total" and value == 0) or (key == "found" and value is False):
            self.has_blank = True
        elif len(self.values["payload"]) < MAX_PAYLOAD and (role != "wrapper" or value != 0 or is_outer):
            folded = fold(spell(value)) or "-"
            self.values["total" if role == "total" else "payload"].append(folded)
            self.values["identity"] += [folded] if role_of(key, "parameters") in ("id", "name") else []
            self.has_id |= role_of(key, "parameters") == "id"
            if is_outer and isinstance(value, str) and (" " in value or not value.isascii()):
                self.sentences.append(value[:MESSAGE_CHARACTERS])


def _in_words(fault: Any) -> str:
    """An error's message first, and then its code, field and whatever else it has."""
    if not isinstance(fault, dict | list):
        return spell(fault)
    parts = [leaf for leaf in leaves(fault) if leaf.value is not None and not isinstance(leaf.value, list)]
    messages = [spell(leaf.value) for leaf in parts if leaf.path and role_of(leaf.path[-1], "keys") == "message"]
    others = [": ".join((*leaf.path[-1:], spell(leaf.value))) for leaf in parts if spell(leaf.value) not in messages]
    return " ".join(messages + [f"({'; '.join(others)})"] * bool(others)) if messages else "; ".join(others)


def _lists_faults(items: list[Any]) -> bool:
    """As Pydantic, Salesforce and FHIR report them."""
    first = items[0] if items else None
    return isinstance(first, dict) and (
        first.keys() >= {"loc", "msg"}
        or {"errorCode", "message"} <= first.keys() <= {"errorCode", "message", "fields"}
        or ("diagnostics" in first and first.get("severity") == "error")
    )


def _has_failed(statuses: str) -> bool:
    return any(re.search(phrases()[kind], statuses) for kind in ("false_status", "error_status"))


def summarise(text: str) -> Summary:
    value, heading, is_flagged = unwrap(text)
    if not isinstance(value, dict | list):
        return Summary(False, is_flagged, spell(value)[:MESSAGE_CHARACTERS])
    envelope = _Envelope()
    envelope.read("", value, 0, True)
    message, error, warning, statuses = ("\n".join(filter(None, parts)) for parts in envelope.said.values())
    payload, totals, identities, handles = envelope.values.values()
    # Beside a failed status and outside any record, a sentence is the reason, whatever its key.
    if envelope.sentences and statuses and not (error or envelope.has_id) and _has_failed(statuses.lower()):
        message, payload, identities = "\n".join([*envelope.sentences, message]), [], []
    if error and envelope.advice:
        message = " ".join([message, *envelope.advice])
    return Summary(
        True,
        is_flagged,
        f"{heading} {as_text(value)}"[:MESSAGE_CHARACTERS] if heading else f"{error}\n{message}".strip(),
        heading or None,
        bool(error),
        warning or None,
        statuses.lower(),
        envelope.exit_code,
        envelope.items,
        envelope.has_blank,
        " ".join(payload if envelope.items else payload + totals),
        " ".join(identities),
        " ".join(handles + payload),
    )


def fields(text: str, terms: frozenset[str]) -> Iterator[tuple[Leaf, str | None]]:
    """Each value with its role. Prose also gives its `key: value` pairs, and its numbers with the words around them.

    Given terms, a list of records is cut down to those that hold one.
    """
    value, heading, _ = unwrap(text)
    if value == [] and (key := _LAST_KEY(heading)):
        value = {key[1]: value}
    waiting = leaves(_about(value, terms, 0) if terms else value) + leaves(heading) * bool(
        heading and heading[:4] != "HTTP"
    )
    for leaf in waiting:
        if isinstance(leaf.value, list) and leaf.value and type(leaf.value[0]) is int and len(leaf.value) <= 2:
            continue  # Some drivers return a count inside a list.
        roles = [role_of(key, "keys") for key in leaf.path]
        role = "former" if "former" in roles else roles[-1] if roles else "message"
        is_encoded = role is None and isinstance(leaf.value, str) and _ENCODED(leaf.value) is not None
        if (is_encoded or role in ("message", "wrapper")) and isinstance(leaf.value, str) and not leaf.is_listed:
            if len(leaf.path) == 1 and isinstance(inner := unwrap(leaf.value).value, dict | list):
                waiting += [each._replace(path=(*leaf.path, *each.path)) for each in leaves(inner) if each.path]
            elif not leaf.value.isdigit():
                yield from _prose_fields(leaf.value)
        yield leaf, role


def _about(value: Any, terms: frozenset[str], depth: int) -> Any:
    if isinstance(value, dict) and depth < 3:
        return {key: _about(inner, terms, depth + 1) for key, inner in value.items()}
    if isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value):
        kept = [
            item
            for item in value
            if any(fold(spell(inner)) in terms for inner in item.values() if isinstance(inner, str | int))
        ]
        return kept or value[:1]  # An empty list would be another answer.
    return value


def _prose_fields(prose: str) -> Iterator[tuple[Leaf, str | None]]:
    if len(prose) > 2 * PROSE_CHARACTERS:  # A command's summary comes last.
        prose = prose[:PROSE_CHARACTERS].rpartition("\n")[0] + "\n" + prose[-PROSE_CHARACTERS:].partition("\n")[2]
    if table := _ONE_ROW_TABLE(prose):
        cells = zip(table[1].split("|"), table[2].split("|"), strict=False)
        prose = "\n".join(f"{name.strip()}: {cell.strip()}" for name, cell in cells if name.strip())
    prose = _XML_FIELD.sub(r"\n\1: \2\n", _COMMAND_TAG.sub(r"\1 rows affected", _EMPTY_LIST.sub("0", prose)))
    for key, value in _PROSE_FIELD.findall(_NUMBER_DRESSING.sub("", prose)):
        yield Leaf((key,), 0, False, _FLAGS.get(value.lower(), value.strip("\"'. "))), "stated"
        if measured := _MEASURE(value):
            yield Leaf((key,), 0, False, measured[1]), "stated"
    if len(prose) < SENTENCE_CHARACTERS:
        for key, value in _SPOKEN_FIELD(prose) + [pair[::-1] for pair in _QUANTITY(prose)]:
            yield Leaf((key,), 0, False, value), "stated"
    for clause in _CLAUSES(prose):
        if counts := _COUNT.findall(_NEW_VALUE.sub("", clause[:200])):
            yield Leaf((clause.strip()[:200],), 0, False, min(int(n.replace(",", "")) for n in counts)), "counted"
