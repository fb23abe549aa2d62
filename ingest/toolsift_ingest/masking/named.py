"""Secrets that are known by their name: JSON keys, environment variables, YAML, query strings and options.

The `re` patterns here run on one name or value, or from a fixed position, and none of them backtracks.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

import re2

from toolsift_ingest.masking import rules


class Secrecy(IntEnum):
    NONE = 0
    IF_RANDOM = 1
    ALWAYS = 2


WORDS = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++|[A-Z]+(?=[A-Z][a-z])")
PLACEHOLDER = re.compile(
    r"\$[A-Z_][A-Z0-9_]*+$|\$[{(]|<[^<>]*+>$|\{\{|\{[\w.]*+\}$|%s$|%\(|\[masked\]$|[\W_xX]*+$|(?i:your[_-][a-z_-]++)$"
)
KEY_TEXT = re.compile(r"(?:\w{2,16} )?(?!0x[0-9a-fA-F]{40}$)[\w.~+=:|%-][\w.~+/=:|%-]{11,}+")
RUNS = re.compile(r"[A-Za-z0-9]{8,}")
CASE_CHANGES = re.compile(r"[a-z][A-Z]")


def _spelt(name: str) -> str:
    return re.sub(r"(?<=.)(key|token|pass$|de(?=passe)|passe)", r"[_.-]?\1", name)


_ENDINGS = "|".join(map(_spelt, (*rules.SECRET_NAMES, *rules.DOUBTFUL_NAMES)))
_NAME_END = rf"(?:(?i:{_ENDINGS})|_KEY)(?i:[_-]?(?:{'|'.join(rules.NAME_SUFFIXES)}|\d\d?))?"
HINT = rf"""{_NAME_END}(?:[\\'"\r\n]|[ \t]*[:=])|--[\w-]*{_NAME_END} """
ASSIGNMENT = re2.compile(
    rf"""([\w.-]*{_NAME_END})(?:(?:\\*['"]\]?)?([ \t]*(?:=>|:=|[:=])[ \t]*)|['"]?(\r?\n *value: +))"""
    rf"|(--[\w-]*{_NAME_END})( +)".encode()
)
OPENING_QUOTE = re.compile(rb"""[bu]?(\\{0,63}+)(['"])(?![\s),;+]|$)""")
BLOCK_SCALAR = re.compile(rb"[|>][+-]?\r?\n( ++)([^\n]*+(?:\n\1[^\n]*+)*+)")
BARE_HEAD = re.compile(rb"""[^\s"'\\`&;,)}]{1,200}+""")
# Source code: a call, an index, a generic type, an attribute, a variable, or the start of a structure.
EXPRESSION = re.compile(
    rb"(?:\w++\.[\w.]++|[A-Za-z_][A-Za-z_:]*+)[(\[<]|[A-Za-z_]++\??\.[A-Za-z_.?!]++$|\$[a-z_]++$|[=>(\[{/:]"
)
IDENTIFIER = re.compile(rb"[A-Za-z_*&][A-Za-z_]*+[:?.]?")
LINE_END = re.compile(rb"""[ \t]{0,40}+(?:$|[\r\n#]|\\++[nr"]|")""")
# A bare value runs to a space, or to the mark that came before its name.
BARE_VALUES = {
    b"?": re.compile(rb"""[^\s"'\\`&#]++"""),
    b"&": re.compile(rb"""[^\s"'\\`&#]++"""),
    b";": re.compile(rb"""[^\s"'\\`;]++"""),
}
BARE_VALUE = re.compile(rb"""(?:[^\s"'\\`&,]|[&,](?![\w-]{1,40}+=|\s))++""")


def secrecy_of(name: str) -> Secrecy:
    return _secrecy_of(name[-80:])


@lru_cache(maxsize=4096)
def _secrecy_of(name: str) -> Secrecy:
    words = [word.lower() for word in WORDS.findall(name.replace("64", ""))]
    if len(words) > 1 and words[-1] in (*rules.NAME_SUFFIXES, "b"):
        words.pop()
    if not words or words[0] in rules.FLAG_WORDS:
        return Secrecy.NONE
    joined = "".join(words)
    if joined.endswith(rules.SECRET_NAMES) and name not in ("PWD", "OLDPWD"):
        return Secrecy.ALWAYS
    if rules.PLACE_WORDS.intersection(words) or joined.removesuffix("token").endswith(
        ("page", "next", "skip", "delta")
    ):
        return Secrecy.NONE
    if name.endswith("_PASS"):
        return Secrecy.ALWAYS
    return Secrecy.IF_RANDOM if joined.endswith(rules.DOUBTFUL_NAMES) or name.endswith("_KEY") else Secrecy.NONE


def is_secret(name: str, value: str, secrecy: Secrecy) -> bool:
    if not secrecy or PLACEHOLDER.match(value) or value.lower().rstrip("?") in rules.NOT_VALUES:
        return False
    if secrecy is Secrecy.ALWAYS:
        return not (name.lower() == "pwd" and value.startswith(("/", "~", "C:\\")))
    if name.lower().endswith(("cookie", "cookies")) and "=" in value:
        return True
    return KEY_TEXT.fullmatch(value) is not None and any(map(_is_random, RUNS.findall(value)))


def _is_random(run: str) -> bool:
    if run.isalpha():
        return len(run) >= 16 and len(CASE_CHANGES.findall(run)) * 5 > len(run)
    return not run.isdigit() or len(run) >= 12


def named_spans(text: bytes) -> Iterator[tuple[int, int]]:
    """Where the values of secret names are, in text that is not JSON as a whole."""
    position = 0
    while found := ASSIGNMENT.search(text, position):
        position = found.end()
        name = (found[1] or found[4]).decode()
        secrecy = secrecy_of(name)
        if not secrecy:
            continue
        span = _delimited_value(text, position)
        if span is None and _is_bare_value(text, found.start(), name, found[2] or found[3] or found[5], position):
            value = BARE_VALUES.get(text[found.start() - 1 : found.start()], BARE_VALUE)
            # Judged by its beginning, so that a long line of assignments is not read again for each one.
            head = value.match(text, position, position + 256)
            if head and is_secret(name, head[0].decode(errors="replace").rstrip(";.)}"), secrecy):
                position = (value.match(text, position) or head).end()
                yield head.start(), position
        elif span and is_secret(name, text[span[0] : span[1]].decode(errors="replace"), secrecy):
            position = span[1]
            yield span
        elif span and text[position] in b"|>":
            position = span[1]


def _delimited_value(text: bytes, start: int) -> tuple[int, int] | None:
    if block := BLOCK_SCALAR.match(text, start):
        return block.span(2)
    opening = OPENING_QUOTE.match(text, start)
    if opening is None:
        return None
    # A quote that opens after n backslashes closes after n, plus 2(n + 1) for each backslash of the value itself.
    depth = len(opening[1])
    for mark in re.compile(rb"(\\*+)(" + opening[2] + rb"|\n|\Z)|\\++").finditer(text, opening.end()):
        if mark[2] is not None and (mark[2] != opening[2] or len(mark[1]) % (2 * depth + 2) <= depth):
            return opening.end(), mark.start(2) - min(depth, len(mark[1]))
    return None


def _is_bare_value(text: bytes, name_start: int, name: str, separator: bytes, start: int) -> bool:
    """Whether what follows an assignment is a value, as in a settings file, and not source code or prose."""
    head = BARE_HEAD.match(text, start)
    if head is None or (EXPRESSION.match(head[0]) and not (separator == b"=" and head[0].startswith(b"/"))):
        return False
    if name.startswith("--"):
        return not head[0].startswith(b"-") and not (head[0].isupper() and IDENTIFIER.fullmatch(head[0]))
    if not IDENTIFIER.fullmatch(head[0]):
        return True
    words = WORDS.findall(variable := head[0].decode())
    if secrecy_of(variable) and not name.isupper() and (len(words) > 1 or name.lower().endswith(variable.lower())):
        return False
    if separator == b"=":
        return text[name_start - 1 : name_start] in BARE_VALUES or not text.startswith((b",", b")"), head.end())
    if b"=" in separator and text[name_start - 1 : name_start] not in (b"", b"\n"):
        return False
    return LINE_END.match(text, head.end()) is not None and head[0][-1:].isalpha()
