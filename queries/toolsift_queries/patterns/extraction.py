"""Fills the tables of evidence/tables.sql from a batch's texts."""

import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

from duckdb import DuckDBPyConnection

from toolsift_ingest.read.messages.values import mapping
from toolsift_ingest.store.tables import Columns, insert
from toolsift_queries import runner
from toolsift_queries.patterns import arguments, results
from toolsift_queries.patterns.settings import PatternSettings
from toolsift_queries.patterns.values import Leaf, fold, form, spell
from toolsift_queries.patterns.vocabulary import is_imperative, name_words, past_forms, phrases, verb_of

VALUE_CHARACTERS = 100_000


def _rows(connection: DuckDBPyConnection, name: str) -> Iterator[tuple[Any, ...]]:
    return runner.frame(connection, f"patterns/evidence/{name}").iter_rows()


@contextmanager
def extracting_summaries(connection: DuckDBPyConnection, settings: PatternSettings) -> Iterator[None]:
    """Python reads the texts in another thread, so the block can keep DuckDB busy. The tables are full after it."""
    schemas = dict(_rows(connection, "called_schemas"))
    summaries = {
        "operations": (_operation(settings, *row) for row in _rows(connection, "called_operations")),
        "argument_summaries": (
            (key, *arguments.summarise(arguments.Call(text, action, is_dispatched, *map(schemas.get, definitions))))
            for key, text, action, is_dispatched, *definitions in _rows(connection, "distinct_arguments")
        ),
        "result_summaries": ((key, *results.summarise(text)) for key, text in _rows(connection, "structured_results")),
    }
    tables = [Columns(connection, name) for name in summaries]
    with _switching_often(), ThreadPoolExecutor(1) as thread:
        filling = thread.map(Columns.extend, tables, summaries.values())
        yield
        list(filling)
    for table in tables:
        table.insert()


@contextmanager
def _switching_often() -> Iterator[None]:
    """DuckDB takes the interpreter's lock between its tasks, and would wait 5 ms for it each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 50)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def extract_fields(connection: DuckDBPyConnection) -> None:
    insert(connection, "fields", _wanted_fields(_rows(connection, "wanted_fields")))


def _wanted_fields(calls: Iterator[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    of_arguments: dict[arguments.Call, list[tuple[Any, ...]]] = {}
    of_results: dict[tuple[str, str | None], list[tuple[Any, ...]]] = {}
    for step, text, action, is_dispatched, schema, result, terms in calls:
        if text is not None:
            call = arguments.Call(text, action, is_dispatched, schema, schema)
            if call not in of_arguments:
                of_arguments[call] = list(_fields(arguments.fields(call)))
            yield from ((step, "arguments", *field) for field in of_arguments[call])
        if result is not None:
            if (result, terms) not in of_results:
                of_results[result, terms] = list(_fields(results.fields(result, frozenset((terms or "").split()))))
            yield from ((step, "result", *field) for field in of_results[result, terms])


def _fields(found: Iterator[tuple[Leaf, str | None]]) -> Iterator[tuple[Any, ...]]:
    for (path, record, is_listed, value), role in found:
        parent, name = ("", "", *path)[-2:]
        label = name.lower() if role == "counted" else " ".join(name_words(name))
        kind, shape = ("list", "") if isinstance(value, list) else form(value)
        text = str(len(value)) if kind == "list" else spell(value)[:VALUE_CHARACTERS]
        folded = "" if kind == "list" else fold(text)
        above = " ".join(name_words(parent))
        yield ".".join(path), fold(name), label, above, record, is_listed, role, text, folded, kind, shape


def _operation(
    settings: PatternSettings,
    key: int,
    tool: str,
    tool_id: str,
    action: str | None,
    is_dispatched: bool,
    description: str | None,
    annotations: str | None,
    is_free_form: bool,
) -> tuple[Any, ...]:
    name = (action or tool) if is_dispatched else tool
    action = None if is_dispatched else action
    named = verb_of(name, action)
    verb = verb_of(name, action, description)
    hint = mapping(annotations).get("readOnlyHint")
    # Annotations are of a whole tool: one that may write also has actions that read.
    is_read_only = hint if isinstance(hint, bool) and (hint or not (action and verb_of(action))) else None
    names = [f"{each}{suffix}" for each in (name, tool_id) for suffix in ("", f":{action}")]
    chosen = [
        (len(glob), is_write)
        for is_write, globs in ((True, settings.writes), (False, settings.reads))
        for glob in globs
        if _matches(names, glob)
    ]
    words = name_words(f"{name.rpartition('__')[2] or name} {action or ''}")
    may_set = re.search(phrases()["or_sets"], description or "") is not None
    is_write = max(chosen)[1] if chosen else None
    wording = " ".join(words), " ".join(past_forms(words)), description, may_set, is_imperative(description)
    return key, *(verb or (None, None)), named is not None, *wording, is_read_only, is_free_form, is_write


def _matches(names: Sequence[str], glob: str) -> bool:
    return any(fnmatchcase(name, glob) for name in names)
