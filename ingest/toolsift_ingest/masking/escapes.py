"""Reads through what can stand between a secret and its name, or inside either: colours and escapes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import unescape

Span = tuple[int, int]

_COLOUR_STARTS = (r"\x1b", r"\\u001[bB]", r"\\x1[bB]", r"\\0?33", r"\\e", r"\^\[")
COLOUR = "|".join(rf"{start}\[[\d;]{{0,40}}[mK]" for start in _COLOUR_STARTS)
ESCAPE = (
    rf"""{COLOUR}|\\[nrt"'/\\]|\\u[0-9a-fA-F]{{4}}|%(?:2[0-9A-Fa-f]|3[ADFadf]|40|0A|[57][BDbd])"""
    r"|&(?:quot|apos|amp|lt|gt|#34|#39|#x27|#x22);"
)
_ESCAPES = re.compile(ESCAPE)


@lru_cache(maxsize=4096)
def _meaning(escape: str) -> str:
    if "[" in escape:
        return ""
    if escape[0] == "&":
        return unescape(escape)
    if len(escape) == 2:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])
    return chr(int(escape.lstrip("\\u%"), 16)).encode(errors="replace").decode()


def decoded(text: str) -> str:
    """Without colours, and with one level of JSON, URL and HTML escapes undone."""
    return _ESCAPES.sub(lambda escape: _meaning(escape[0]), text)


def spans_before_decoding(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """Where the spans of `decoded(text)` are in `text`. A colour code that touches a span stays outside it."""
    places, sources = [0], [0]  # Each stretch of the decoded text, and where it began in the original.
    for escape in _ESCAPES.finditer(text) if spans else ():
        place = places[-1] + escape.start() - sources[-1]
        places += [place, place + len(_meaning(escape[0]))]
        sources += escape.span()
    for start, end in spans:
        first, last = bisect_right(places, start) - 1, bisect_right(places, end - 1) - 1
        is_escape = last % 2
        yield (
            sources[first] + start - places[first],
            sources[last + 1] if is_escape else sources[last] + end - places[last],
        )
