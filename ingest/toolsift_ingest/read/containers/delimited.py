"""Records that can be found without parsing them: lines and length-prefixed messages."""

import re
from collections.abc import Iterator

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.compression import find_codec
from toolsift_ingest.read.containers.content import Content, Layout, Part
from toolsift_ingest.read.containers.limits import CUT, MAX_RECORD_BYTES, TOO_LARGE

HEADER_BYTES = 6  # The most that `measure_message` needs.
_BLANK_LINES = re.compile(rb"\s*\n")
_DAMAGED = "a message's length is damaged; nothing after this point was read"


def measure_message(header: bytes, layout: Layout) -> int | None:
    """The bytes from a message's start to the next one's. None where the header is not whole.

    An OTLP request is one repeated field, and each entry with its tag is a valid request too. Read that way, a single
    request of any size takes little memory.
    """
    if layout is Layout.FRAMES:
        return 4 + int.from_bytes(header[:4]) if len(header) >= 4 else None
    if header[:1] not in (b"\n", b""):
        raise BadRecord(_DAMAGED)
    size = 0
    for index, byte in enumerate(header[1:]):
        size |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return 2 + index + size
    if len(header) == HEADER_BYTES:
        raise BadRecord(_DAMAGED)
    return None


class Delimited:
    """The lines or messages of some content. `count` and `size` cover those that were whole."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self.count = 0
        self.size = 0

    def __iter__(self) -> Iterator[Part]:
        return self._lines() if self._content.layout is Layout.LINES else self._messages()

    def _lines(self) -> Iterator[Part]:
        held: list[bytes] = []  # The start of a line that runs over chunks.
        held_size = 0  # Goes on counting when a line is too long to hold.
        for chunk in self._content.chunks:
            start = 0
            while start < len(chunk):
                if not held_size and (blanks := _BLANK_LINES.match(chunk, start)):
                    self.count += chunk.count(b"\n", start, blanks.end())
                    self.size += blanks.end() - start
                    start = blanks.end()
                    continue
                end = chunk.find(b"\n", start) + 1
                line = chunk[start : end or None]
                start += len(line)
                held_size += len(line)
                if held_size > MAX_RECORD_BYTES:
                    if held:
                        yield Part(self.count + 1, self.size, BadRecord(TOO_LARGE))
                    held.clear()
                elif not end:
                    held.append(line)
                else:
                    if held:
                        line = b"".join([*held, line])
                        held.clear()
                    if not line.isspace():
                        yield Part(self.count + 1, self.size, line)
                if end:
                    self.count += 1
                    self.size += held_size
                    held_size = 0
        if held:
            line = b"".join(held)
            held.clear()
            yield Part(self.count + 1, self.size, line)

    def _messages(self) -> Iterator[Part]:
        content, held = self._content, bytearray()
        try:
            for chunk in content.chunks:
                held += chunk
                while size := measure_message(bytes(held[:HEADER_BYTES]), content.layout):
                    if size > MAX_RECORD_BYTES:
                        raise BadRecord(f"{TOO_LARGE}. Or {_DAMAGED}")
                    if size > len(held):
                        break
                    message = bytes(memoryview(held)[4 if content.layout is Layout.FRAMES else 0 : size])
                    del held[:size]
                    if message:
                        yield Part(self.count + 1, self.size, self._expand(message))
                    self.count += 1
                    self.size += size
            if held.strip():
                raise BadRecord(CUT)
        except BadRecord as fault:
            yield Part(self.count + 1, self.size, fault)

    def _expand(self, message: bytes) -> bytes | BadRecord:
        codec = find_codec(message)
        if codec is None:
            return message
        expanded = bytearray()
        try:
            for chunk in self._content.expander.expand(codec, [message]):
                expanded += chunk
                if len(expanded) > MAX_RECORD_BYTES:
                    return BadRecord(TOO_LARGE)
        except BadRecord:
            if self._content.expander.is_over_limit:
                raise
            return BadRecord(f"the message's {codec.name} data is damaged")
        return bytes(expanded)
