"""The rows of a CSV file, as spreadsheets, databases and data frames save it."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import ChunkStream, Content, Part
from toolsift_ingest.read.containers.limits import MAX_RECORD_BYTES, TOO_LARGE
from toolsift_ingest.read.fields import field_named
from toolsift_ingest.read.python_text import parse_python

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_NO_VALUE = frozenset({"", "NULL", "\\N", "NaN", "nan", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"})
_PYTHON_VALUE = ("{'", "[{'", "['")  # How pandas writes objects and lists, and ClickHouse its maps and arrays.
_WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[,.'’\s]\d{3})+|\d+)(?:[.,]00?)?")  # As in 1,200 or 1200.0.
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum):?", re.IGNORECASE)
_FIGURE = re.compile(r"[-\d\s.,%]+")
_SERIAL_DATE = re.compile(r"[45]\d{4}(?:[.,]\d+)?")  # Days since `_SERIAL_EPOCH`, from 2009 to 2064.
_SERIAL_EPOCH = datetime(1899, 12, 30)
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF_8 = "the text is not UTF-8; save the file as CSV UTF-8"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: bytes, paths: dict[str, str]) -> Header | None:
    """The first line with the most column names that toolsift knows. Titles and notes may stand above it."""
    own_names = {path.lower() for path in paths.values()}
    best, most = None, 0
    for number, line in enumerate(head.splitlines()[:_MOST_TITLE_LINES], 1):
        text = line.decode("utf-8-sig", errors="replace")
        if text.lstrip().startswith(("{", "[")):
            break
        for delimiter in _DELIMITERS:
            names = [name.strip() for name in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
            known = sum(bool(field_named(name)) or name.lower() in own_names for name in set(names))
            if known > most and (known > 1 or number == 1):
                best, most = Header(number, delimiter, names), known
    return best


class CsvRows:
    """A cell is text, or None where it is empty."""

    def __init__(self, content: Content, header: Header) -> None:
        self._content = content
        self._header = header
        self._offset = 0
        self.count = header.line

    def __iter__(self) -> Iterator[Part]:
        names = self._header.names
        if repeated := next((name for name in names if names.count(name) > 1 and field_named(name)), None):
            yield Part(self.count, 0, BadRecord(f'two columns are called "{repeated}"; rename or remove one'))
            return
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        rows = csv.reader(self._lines(), delimiter=self._header.delimiter, skipinitialspace=True, strict=True)
        while True:
            line, offset = self.count + 1, self._offset
            try:
                cells = next(rows, None)
            except csv.Error:
                yield Part(line, offset, BadRecord('a quoted cell does not end properly; write a " inside one as ""'))
                continue
            except BadRecord as fault:
                yield Part(line, offset, fault)
                return
            if cells is None:
                return
            if _is_data(cells) and [cell.strip("\ufeff ") for cell in cells] != names:
                yield Part(line, offset, _row(names, cells))

    def _lines(self) -> Iterator[str]:
        stream = io.BufferedReader(ChunkStream(self._content.chunks))
        text = io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape", newline="")
        for line in islice(iter(lambda: text.readline(MAX_RECORD_BYTES), ""), self._header.line, None):
            if len(line) == MAX_RECORD_BYTES:
                raise BadRecord(TOO_LARGE)
            self.count += 1
            self._offset += len(line)
            yield line


def _is_data(cells: list[str]) -> bool:
    """An empty row is not, nor is a row of totals."""
    filled = [cell for cell in cells if cell and not cell.isspace()]
    return bool(filled) and not (_TOTAL.fullmatch(filled[0]) and all(map(_FIGURE.fullmatch, filled[1:])))


def _row(names: list[str], cells: list[str]) -> dict[str, Any] | BadRecord:
    if any(map(str.strip, cells[len(names) :])):
        return BadRecord(f"the row has {len(cells)} cells and the header {len(names)}; quote the cells that hold text")
    if any(not cell.isascii() and _UNDECODED.search(cell) for cell in cells):
        return BadRecord(_NOT_UTF_8)
    cells += [""] * (len(names) - len(cells))
    return {name: _value(name, cell) for name, cell in zip(names, cells, strict=False) if name}


def _value(name: str, cell: str) -> Any:
    if cell in _NO_VALUE:
        return None
    if len(cell) < 16 and "token" in name.lower() and (count := _WHOLE_NUMBER.fullmatch(cell.strip())):
        return int(re.sub(r"\D", "", count[1]))
    if _SERIAL_DATE.fullmatch(cell) and field_named(name) in ("time", "end_time", "date"):
        return (_SERIAL_EPOCH + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))).isoformat()
    return (parse_python(cell) or cell) if cell.startswith(_PYTHON_VALUE) else cell
