"""Finds the value that goes with a secret's name in text of any syntax: settings, code, markup, commands and prose.

The `re` patterns here start at a fixed position and read a bounded stretch, or else what they read is skipped.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2

from toolsift_ingest.masking import names, tables
from toolsift_ingest.masking.names import is_secret, needed_look
from toolsift_ingest.masking.values import HEAD, Look

Span = tuple[int, int]

_CERTAIN, _DOUBTFUL = names.pattern_of(names.CERTAIN), names.pattern_of(list(names.DOUBTFUL))
_RANDOM_PIECE = r"(?:\d[A-Za-z]+\d|[a-f]\d+[a-f]|[a-z][A-Z]+[a-z][A-Z]|[a-z][A-Z]{2,}[a-z]+[A-Z]|\d{12})"
_SHORT = names.pattern_of([name for name, look in names.DOUBTFUL.items() if look is Look.PASSWORD])
# Doubtful names are common words, so they are hints only with something random after them, or as a heading.
HINT = "|".join(
    (
        rf"{_CERTAIN}(?:[^a-z]|$)",
        rf"""{_DOUBTFUL}(?:[^\w\x00]|\\[nrt])+(?:[^\x00\n\\,]|\\+["u])*{_RANDOM_PIECE}""",
        rf"""(?:{_SHORT}|(?i:cookies?|mnemonic))\\*['"]?[ \t]*[:=]|_PASS\b|_PW\b|(?i:\bpw is)|AUTH """,
        r"""(?:[,;|│\t"_]|  |[,|│] |\\t)(?i:token)(?:[,;\t"\\\r\n)]| +[|│ ])""",
    )
)
_NAME_END = re2.compile(
    rf"{_CERTAIN}\b|{_DOUBTFUL}\b|{'|'.join(name for name in names.CERTAIN if not name[-1].isascii())}"
)
_NAME_BACKWARDS = re.compile(r"[\w.-]*+").match
_WORD_BACKWARDS = re.compile(r" [A-Za-z]++").match


class Link(NamedTuple):
    """What may stand between a name and its value."""

    pattern: re.Pattern[str]
    needed: Look  # The look that this link asks of a value, whatever the name.
    before: re.Pattern[str] | None = None  # What must stand before the name, or be part of it.


def _link(pattern: str, needed: Look = Look.ANY, before: str | None = None) -> Link:
    return Link(re.compile(pattern), needed, re.compile(before) if before else None)


_CLOSE = r"""['"`]?\]?\*{0,2}"""
_QUOTE_NEXT = r"""(?=['"`])"""
_ASSIGNMENT = re.compile(
    rf"""{_CLOSE}(?:\??: ?[&\w\[\]|. ]{{1,24}}(?= = ['"`]))?[ \t]{{0,80}}+(=>|:=|:-(?=\w)|[:=：])(?:\*\* )?[ \t]{{0,80}}+"""
)
LINKS = (
    # name="password" value="x", and the same on the next lines.
    _link(rf"""[^<>;{{}}()\n]{{0,60}}?\b(?:[vV]alue|default|defaultValue)['"]? ?[=:] ?{_QUOTE_NEXT}"""),
    _link(
        r"""['"]?,?(?: \{)?(?:\r?\n *+(?:type|description|sensitive)\b[^\n]{0,99}+){0,3}\r?\n *+(?:value|default) *+[:=] ++"""
    ),
    _link(r"</\w{1,20}>\s{0,40}+<(?:value|string)>"),
    _link(r">(?:<!\[CDATA\[)?(?=[^<\n]{1,512}+</)", before=r"<(?:\w+:)?[\w.-]+$"),
    # A form field, filled by a script or shown in a browser's snapshot.
    _link(
        rf"[^\n;]{{0,40}}?\.(?:(?:fill|type|send_keys|sendKeys|setValue|pressSequentially)\(|value ?= ?){_QUOTE_NEXT}"
    ),
    _link(r'"(?: \[[^\]\n]{1,30}\]){0,4}: ', before=r'textbox "[^"]*$'),
    _link(rf"\({_QUOTE_NEXT}", before=r"\b(?:[sS]et|with)\w+$"),
    # A variable with its default, a constant or a header: getenv("DB_PASSWORD", "x"), ENV API_KEY x.
    _link(r"""['"], ?(?=['"][^'"\n]{1,200}+['"]\))""", before=r"""\(['"](?:[A-Z\d_]+|\w+[.-][\w.-]+)$"""),
    _link(rf"""['"]?[\])]? (?:\|\||\?\?|\?:|or) {_QUOTE_NEXT}"""),
    _link(
        r" ++", before=r"(?:\b(?:ENV|setx?|[sS]et[eE]nv|-g?x|#define) [A-Z\d_]+|\b(?:requirepass|rootpw|masterauth))$"
    ),
    _link(rf""" (?:is|to|was):? {_QUOTE_NEXT}(?=['"`][^\s'"`]++['"`])"""),
    # Only punctuation between them, in any syntax at all.
    _link(r"(?!-\w)(?:</?\w{1,10}>|[^\w\n./<@$%&+]|(?<= )\d ){1,80}+", Look.PASSWORD),
    _link(r"""['"]?\**[:"]\**(?:[ \r\n`]|(?<=```)[a-z]{1,10}\n){2,40}+""", Look.PASSWORD),
    _link(r"/", Look.LONG_HEX),
    # A sentence: "the password for the admin account is x", "Secret key (keep it safe): x".
    _link(
        r"""(?:\**+ [^\s=;,]{1,60}(?<![.!?])){0,9}?(?: (?:is|was|to|be|ist|lautet|est|es|é):? |: ?\s{1,20}+|\)[:=] ?)\**+"""
        r"|[是为は] ?",
        Look.PASSWORD,
    ),
)
# A value after one of these words describes the secret, or its owner.
_ABOUT = re.compile(
    r"(?i:\b(?:ids?|names?|arn|user|username|file|path|commit|version|sha\d*|fingerprint|type|code|error|request|host"
    r"|url|ref|sent|belongs|added|assigned|address|at|in|on))(?: is| was| to)?\W*$"
).search
_QUOTED = re.compile(
    r"""[bur@]?(?:"(?![\s),;+]|$)((?:[^"\\\n]|\\.)*+)|'(?![\s),;+]|$)((?:[^'\\\n]|\\.)*+)|`([^`\s]{1,256}+)`)"""
).match
_BLOCK = re.compile(r"[|>][+-]?\r?\n( ++)([^\n]*+(?:\n\1[^\n]*+)*+)").match
_LOOSE_VALUE = re.compile(r"""[^\s"'\\`,;<>()\[\]{}|\x1b\x80-\U0010ffff]{1,4096}+""").match
_ELEMENT_TEXT = re.compile(r"[^<\]\n]{1,512}+").match
_BARE_HEAD = re.compile(r"""[^\s"'\\`&;,)}\x1b]{1,200}+""").match
# Source code: a call, an index, a generic type, an attribute, a variable, or the start of a structure.
_EXPRESSION = re.compile(
    r"(?:\w++\.[\w.]++|[A-Za-z_][A-Za-z_:]*+)[(\[<]|[A-Za-z_]++\??\.[A-Za-z_.?!]++$|\$[a-z_]++$|[=>(\[{/:]"
).match
_IDENTIFIER = re.compile(r"[A-Za-z_*&][A-Za-z_]*+[:?.]?").fullmatch
_LINE_END = re.compile(r"""[ \t]{0,40}+(?:$|[\r\n#"])""").match
# A bare value runs to a space, or to the mark that came before its name.
_BARE_VALUE = re.compile(r"""(?:[^\s"'\\`&,\x1b]|[&,](?![\w-]{1,40}+=|\s))++""")
_BARE_VALUES = {
    **dict.fromkeys("?&#", re.compile(r"""[^\s"'\\`&#\x1b]++""")),
    ";": re.compile(r"""[^\s"'\\`;\x1b]++"""),
    "{": re.compile(r"""[^\s"'\\`},\x1b]++"""),
}


def named_spans(text: str) -> Iterator[Span]:
    done = table_end = 0
    for found in _NAME_END.finditer(text):
        start, end = found.span()
        if start < done:
            continue
        start -= len(_NAME_BACKWARDS(text[max(0, start - 80) : start][::-1])[0])  # type: ignore[index]
        name = text[start:end]
        needed = needed_look(name)
        if needed > Look.ANY and (word := _WORD_BACKWARDS(text[max(0, start - 20) : start][::-1])):
            needed = Look.NEVER if word[0][:0:-1].lower() in names.PLACE_WORDS else needed  # "next page token"
        if needed is Look.NEVER:
            continue
        if start >= table_end:
            spans, table_end = tables.column_spans(text, start, end)
            yield from spans
            if spans:
                continue
        span, done = _value_of(text, start, name, needed)
        if span:
            yield span


def _value_of(text: str, start: int, name: str, needed: Look) -> tuple[Span | None, int]:
    """The value's span if it is a secret, and how far other names can be skipped."""
    end = start + len(name)
    assignment = _ASSIGNMENT.match(text, end)
    if assignment or (name.startswith("--") and text.startswith((" ", "\t"), end)):
        position = assignment.end() if assignment else end + 1
        if quoted := _BLOCK(text, position) or _QUOTED(text, position):
            first, last = quoted.span(quoted.lastindex or 0)
            if is_secret(name, text[first : min(last, first + HEAD)], needed):
                return (first, last), last
            if last - first > HEAD:
                return None, last if text[position] in "|>" and needed is Look.ANY else end
        elif _is_bare_value(text, start, name, assignment[1] if assignment else " ", position):
            value = _BARE_VALUES.get(text[start - 1 : start], _BARE_VALUE)
            # Judged by its beginning, so that a long line of assignments is not read again for each one.
            head = value.match(text, position, position + HEAD)
            if head and is_secret(name, head[0].rstrip(";.)}"), needed):
                last = (value.match(text, position) or head).end()
                return (position, last), last
    for link in LINKS:
        between = link.pattern.match(text, end, end + 600)
        if not between or (link.before and not link.before.search(text, max(0, start - 30), end)):
            continue
        if link.needed > Look.ANY and _ABOUT(between[0][-30:]):
            continue
        span = _linked_value(text, between.end(), is_element=between[0].endswith((">", "[")))
        if span and is_secret(name if link.needed is Look.ANY else "", text[slice(*span)], max(needed, link.needed)):
            return span, span[1]
    return None, end


def _linked_value(text: str, position: int, *, is_element: bool) -> Span | None:
    if is_element and (element := _ELEMENT_TEXT(text, position)):
        return element.span()
    if quoted := _QUOTED(text, position, position + 4096):
        return quoted.span(quoted.lastindex or 0)
    value = _LOOSE_VALUE(text, position)
    if value is None or text.startswith(("(", "["), value.end()):
        return None
    return position, position + len(value[0].rstrip(".:*"))


def _is_bare_value(text: str, name_start: int, name: str, separator: str, start: int) -> bool:
    """Whether what follows an assignment is a value, as in a settings file, and not source code or prose."""
    head = _BARE_HEAD(text, start)
    if head is None or (_EXPRESSION(head[0]) and not (separator == "=" and head[0].startswith("/"))):
        return False
    variable, mark = head[0], text[name_start - 1 : name_start]
    if separator == " ":
        return not variable.startswith("-") and not (variable.isupper() and _IDENTIFIER(variable))
    if not _IDENTIFIER(variable) or separator == ":-":
        return True
    is_compound = not (variable.isalpha() and variable[1:].islower())
    if needed_look(variable) < Look.NEVER and not name.isupper():
        if is_compound or name.lower().endswith(variable.lower()):  # password=password
            return False
    if separator == "=" and text[start - 1] == "=":
        return mark in _BARE_VALUES or not text.startswith((",", ")"), head.end())
    if "=" in separator and mark not in ("", "\n"):
        return False
    return _LINE_END(text, head.end()) is not None and variable[-1:].isalpha()
