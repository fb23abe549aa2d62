"""Marks what a search found, in HTML that has already been built."""

import re
from html import unescape

from markupsafe import Markup, escape

from toolsift.api.browse import PREVIEW_CHARACTERS
from toolsift.dashboard.address import chosen
from toolsift_queries.browse.search import pattern_of

TAG = re.compile(r"(<[^>]*>)")
GAPS = ("</dt>", "</dd>", "</td>", "</div>", "</small>")  # Text on the two sides of these does not run together.


def searched() -> re.Pattern[str] | None:
    text = (chosen("text") or "").strip()
    return re.compile(pattern_of(text[:PREVIEW_CHARACTERS])) if text else None


def highlighted(content: Markup) -> Markup:
    """A match may run across tags, such as from a field's name to its value, so each part of it is marked."""
    if not (pattern := searched()):
        return content
    pieces = TAG.split(str(content))
    texts = [" " * (piece in GAPS) if place % 2 else unescape(piece) for place, piece in enumerate(pieces)]
    matches = pattern.finditer("".join(texts))
    match, start = next(matches, None), 0
    for place, text in enumerate(texts):
        parts, done = [], 0
        while match and match.start() < start + len(text):
            first, last = max(match.start() - start, 0), match.end() - start
            parts += [escape(text[done:first]), Markup("<mark>{}</mark>").format(text[first:last])]
            done = last
            if last > len(text):
                break
            match = next(matches, None)
        if parts and text and place % 2 == 0:
            pieces[place] = "".join(parts) + str(escape(text[done:]))
        start += len(text)
    return Markup("".join(pieces))
