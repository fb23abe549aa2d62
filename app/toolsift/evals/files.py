"""The files that evals and gates keep. People edit them, so every fault names its file, line and cause."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from toolsift.plain_text import CONTROLS
from toolsift_ingest.errors import ToolsiftError

Shape = TypeVar("Shape")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ToolsiftError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise ToolsiftError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Not `splitlines`, which also cuts at separators that JSON strings may hold."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def parse(text: str, shape: type[Shape], place: str, advice: str) -> Shape:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ToolsiftError(f"{place}: {error}. {advice}") from error


def to_lines(values: Iterable[Any]) -> str:
    text = "".join(json.dumps(msgspec.to_builtins(value), ensure_ascii=False) + "\n" for value in values)
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def write_whole(path: Path, text: str) -> None:
    """An interruption leaves the earlier file whole. Only its owner can read the new one, as with the store."""
    if path.exists() and not path.is_file():
        raise ToolsiftError(f"{path}: is not a plain file. Choose another path.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".toolsift-") as folder:
            draft = Path(folder) / path.name
            draft.touch(0o600)
            draft.write_text(text, encoding="utf-8")
            draft.replace(path.resolve())
    except OSError as error:
        raise ToolsiftError(f"{path}: cannot be written ({error.strerror}). Choose another path.") from error
