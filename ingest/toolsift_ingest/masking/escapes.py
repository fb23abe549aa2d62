"""Reads through what can stand between a secret and its name, or inside either: colours and escapes."""

import re
from bisect import bisect_right
from html import unescape

COLOUR = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|0?33|e)|\^\[|␛)\[[\d;]{0,40}[mK]"
_ESCAPE = re.compile(
    rf"""(?=[\x1b\\^␛%&])(?:({COLOUR.replace("+", "{1,8}")})|\\([nrt"'/\\])|\\u([0-9a-fA-F]{{4}})"""
    r"|%(2[0-9A-Fa-f]|3[ADFadf]|40|0A|[57][BDbd])|&(?:quot|apos|amp|lt|gt|#34|#39|#x27|#x22);)"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Decoded:
    """A text without colours and with one level of JSON, URL and HTML escapes undone, and the way back."""

    def __init__(self, text: str) -> None:
        self._places, self._shifts = [0], [0]  # From each place in the decoded text on, the original is so far ahead.
        self._colours: set[int] = set()
        self.text = _ESCAPE.sub(self._replace, text)

    def _replace(self, escape: re.Match[str]) -> str:
        colour, letter, code, byte = escape.groups()
        if code or byte:
            plain = chr(int(code or byte, 16)).encode(errors="replace").decode()
        else:
            plain = "" if colour else _CONTROLS.get(letter, letter) if letter else unescape(escape[0])
        if colour:
            self._colours.add(len(self._places))
        shift = self._shifts[-1] + len(escape[0]) - len(plain)
        self._places.append(escape.end() - shift)
        self._shifts.append(shift)
        return plain

    def original(self, start: int, end: int) -> tuple[int, int]:
        """A colour code that touches the span stays outside it."""
        first, after = bisect_right(self._places, start) - 1, bisect_right(self._places, end - 1)
        is_escape = after < len(self._places) and self._places[after] == end and after not in self._colours
        return start + self._shifts[first], end + self._shifts[after if is_escape else after - 1]
