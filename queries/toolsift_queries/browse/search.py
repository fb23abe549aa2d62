"""What a search matches. Pages lay JSON out anew and drop its quotes, and text copied from them must be found."""

import json
import re
from itertools import pairwise

MARKS = ",{}()[]"
PIECES = re.compile(r'[,{}()\[\]]|[^\s":,{}()\[\]]+')  # A mark, or a word.
BRACKETS = {"(": "[({]", ")": "[)}]"}  # A table's cell shows a nested object in round brackets.
GAP = r'(?:[\s":]|\\+[nrt"])'


def pattern_of(text: str) -> str:
    """A regular expression for DuckDB and Python alike. Between words, any spaces, quotes and colons stand for any."""
    text = text.strip().strip("…") or text
    if not (pieces := list(PIECES.finditer(text))):
        return re.escape(text)
    pattern = _piece(pieces[0][0])
    for before, after in pairwise(piece[0] for piece in pieces):
        pattern += GAP + ("*" if before in MARKS or after in MARKS else "+") + _piece(after)
    return f"(?i){_edge(text[: pieces[0].start()])}{pattern}{_edge(text[pieces[-1].end() :])}"


def _edge(separators: str) -> str:
    """A quote at either end is meant: it tells `"id"` from `valid`."""
    return r"\s*".join(r'\\*"' if mark == '"' else mark for mark in "".join(separators.split()))


def _piece(piece: str) -> str:
    return BRACKETS.get(piece) or "".join(map(_letter, piece))


def _letter(letter: str) -> str:
    """Also as JSON escapes it, since results are kept as they were recorded."""
    escaped = {json.dumps(case)[1:-1] for case in (letter.lower(), letter.upper())} - {letter.lower(), letter.upper()}
    forms = [letter, *sorted(escaped), *[r"\/"] * (letter == "/")]
    return f"(?:{'|'.join(map(re.escape, forms))})"
