"""Keeps trace text inert wherever it is shown. HTML is escaped by Jinja and `html.escape`."""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

# Control characters but tab and newline, and the marks that reorder text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MARKDOWN_MARKS = re.compile(
    r"[\\`*\[\]<>|~$#!&@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, an underscore is only itself.
    r"|:(?![\s\d]|$)|(?<=www)\."  # What would become a link or an emoji.
    r"|^[-+=](?=[-+= ]|$)|(?:(?<=^\d)|(?<=^\d\d))[.)](?= |$)"  # What would start a list.
)


def for_terminal(text: str) -> str:
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def for_shell(*words: object) -> str:
    """A command, or a part of one, to copy into this system's shell."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([str(word) for word in words])


def for_markdown(text: str) -> str:
    """One line that Markdown shows as it is written, in a table cell too."""
    return MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(for_terminal(text).split()))


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists of names joined with commas, and other nested values as JSON."""
    import msgspec
    import polars as pl

    def as_text(values: pl.Series) -> pl.Series:
        if values.dtype == pl.List(pl.String):
            return values.list.join(", ")
        texts = [None if value is None else msgspec.json.encode(value).decode() for value in values.to_list()]
        return pl.Series(values.name, texts, pl.String)

    return frame.with_columns(as_text(values) for values in frame if values.dtype.is_nested())


def to_csv(frame: pl.DataFrame) -> str:
    """CSV in which no cell starts a spreadsheet formula or holds a terminal escape."""
    import polars as pl

    if not frame.width:
        return ""

    def inert(texts: pl.Expr) -> pl.Expr:
        return texts.str.replace_all(CONTROLS.pattern, "\ufffd").str.replace(r"^\s*[=+\-@]|^\t", "'$0")

    header = pl.DataFrame([frame.columns], orient="row").select(inert(pl.all())).write_csv(include_header=False)
    rows = flatten(frame).with_columns(inert(pl.col(pl.String)))
    return header + rows.write_csv(include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.f")


def format_value(column: str, value: Any) -> str:
    """A column's name carries its unit: `_usd` is dollars, and `share` and `rate` are fractions."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if column.endswith("usd"):
            return f"${value:,.2f}" if abs(value) >= 0.1 or not value else f"${value:.4f}"
        if column.endswith(("share", "rate")):
            return f"{value:.1%}"
        return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return str(value)
