"""JSON: finding the values in a stream, and decoding one."""

import gc
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import Part
from toolsift_ingest.read.containers.limits import (
    CUT,
    MAX_CONTAINERS,
    MAX_DEPTH,
    MAX_RECORD_BYTES,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY,
)

ARRAY_END = b"]"
NOT_AN_OBJECT = "the text is not a JSON object"
NOT_UTF_8 = "the text is not UTF-8; save the file as UTF-8"

_decode_strictly = msgspec.json.Decoder().decode
_decode_leniently = json.JSONDecoder(parse_constant=lambda _: None).decode
_skip_value = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len).raw_decode
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# Between values: space, commas, a byte order mark, and the separators and padding that some writers add.
_GAP = re.compile(r"(?:[ \t\r\n,\0\x1a\x1e]+|\xef\xbb\xbf)*+")
_LONGEST_TOKEN = 16  # A fault this near the end of the text may be a token that the next chunk completes.


def check_size(data: bytes | str) -> None:
    """Refuse a record that would take far more memory than its bytes."""
    if len(data) > MAX_CONTAINERS:
        openings = map(data.count, "{[") if isinstance(data, str) else map(data.count, b"{[")
        if sum(openings) > MAX_CONTAINERS:
            raise BadRecord(TOO_MANY)


def decode(data: bytes) -> Any:
    """NaN and Infinity become null, and half a surrogate pair becomes U+FFFD. Raises `ValueError` for bad syntax."""
    try:
        try:
            value = _decode_strictly(data)
        except ValueError:
            text = data.decode()
            if _SURROGATE_ESCAPE.search(text):
                text = _ESCAPE.sub(lambda escape: escape[1] or "\ufffd", text)
            value = _decode_leniently(text)
    except RecursionError:
        raise BadRecord(TOO_DEEP) from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = gc.get_referents(*level)  # The next level of the tree, at the speed of C.
        if not level:
            return value
    raise BadRecord(TOO_DEEP)


class JsonValues:
    """The objects in a stream of JSON, out of any arrays around them, with `ARRAY_END` where one closes.

    After a fault it goes on at the next line that opens a value and is indented no further than the faulty one.
    """

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._text = ""  # Latin-1: one character a byte, and JSON's syntax is the same.
        self._at = 0
        self._offset = 0
        self._indent = 0
        self.count = 0  # Line ends passed.

    def __iter__(self) -> Iterator[Part]:
        depth = 0
        is_damaged = False
        while opening := self._next_opening():
            line, offset = self.count + 1, self._offset
            if opening == "[":
                depth += 1
                self._advance(self._at + 1)
                if depth > MAX_DEPTH:
                    yield Part(line, offset, BadRecord(TOO_DEEP))
                    return
            elif opening == "]" and depth:
                depth -= 1
                self._advance(self._at + 1)
                yield Part(line, offset, ARRAY_END)
            else:
                try:
                    yield Part(line, offset, self._take_value(opening, is_element=depth > 0))
                except BadRecord as fault:
                    is_damaged = True
                    yield Part(line, offset, fault)
                    self._skip_fault()
        if depth and not is_damaged:
            yield Part(self.count + 1, self._offset, BadRecord("the array is cut short"))

    def _next_opening(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._at)
            assert gap
            line_end = self._text.rfind("\n", self._at, gap.end())
            if line_end >= 0:
                self._indent = gap.end() - line_end - 1
            self._advance(gap.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _take_value(self, opening: str, *, is_element: bool) -> bytes:
        if opening != "{" and not is_element:
            raise BadRecord(NOT_AN_OBJECT)
        while True:
            try:
                _, end = _skip_value(self._text, self._at)
                break
            except RecursionError:
                raise BadRecord(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if not error.msg.startswith("Unterminated") and error.pos < len(self._text) - _LONGEST_TOKEN:
                    raise BadRecord(self._describe(error)) from None
                if not self._read_more():
                    is_cut = error.msg.startswith("Unterminated") or not self._text[error.pos :].strip(" \r\n")
                    raise BadRecord(CUT if is_cut else self._describe(error)) from None
            check_size(self._text)
        data = self._text[self._at : end].encode("latin-1")
        self._advance(end)
        return data

    def _describe(self, error: json.JSONDecodeError) -> str:
        if self._text[error.pos : error.pos + 1] in ("\r", "\n"):
            return CUT
        lines = self._text.count("\n", self._at, error.pos)
        place = f"line {self.count + 1 + lines}, column {error.colno:,}" if lines else f"column {error.colno:,}"
        return f"the JSON is not valid: {error.msg.removesuffix(' at').lower()} ({place})"

    def _read_more(self) -> bool:
        """Triples what is held, so that a long value is scanned only a few times."""
        parts = [self._text[self._at :]]
        size = len(parts[0])
        if size > MAX_RECORD_BYTES:
            raise BadRecord(TOO_LARGE)
        wanted = min(3 * size, size + 2**25, MAX_RECORD_BYTES)
        for chunk in self._chunks:
            parts.append(chunk.decode("latin-1"))
            size += len(chunk)
            if size > wanted:
                break
        if size == len(parts[0]):
            return False
        self._text, self._at = "".join(parts), 0
        return True

    def _skip_fault(self) -> None:
        resumption = re.compile(rf"\n[ \t]{{0,{min(self._indent, MAX_DEPTH)}}}[{{\[]")
        while not (found := resumption.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - MAX_DEPTH - 1))
            if not self._read_more():
                self._advance(len(self._text))
                return
        self._advance(found.start())

    def _advance(self, to: int) -> None:
        self.count += self._text.count("\n", self._at, to)
        self._offset += to - self._at
        self._at = to
