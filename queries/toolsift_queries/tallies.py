"""Counts over all conversations. Each is a file `FOLDER/tallies/TABLE.sql` with one query, whose counts add up."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

_is_count = re.compile(r"calls|conversations|.*_count").fullmatch


@cache
def files() -> list[Path]:
    return sorted(runner.ROOT.glob("*/tallies/*.sql"))


def add(connection: DuckDBPyConnection, prefix: str, rows: Mapping[str, str], sign: int) -> None:
    """Add what some conversations' rows show, or subtract it. A table that `rows` lacks is read as empty."""
    for path in files():
        query, table = path.read_text(encoding="utf-8").rstrip().removesuffix(";"), prefix + path.stem
        read = set(re.findall(r"\b(?:from|join)\s+(\w+)", re.sub("--.*", "", query)))
        if not (given := read & rows.keys()):
            continue
        own = set(re.findall(r"(\w+) as \(", query))
        sources = {name: f"from {prefix}{name} limit 0" for name in read - own} | {name: rows[name] for name in given}
        columns = connection.table(table).columns
        counts = [name for name in columns if _is_count(name)]
        same_group = (f'tally."{name}" is not distinct from change."{name}"' for name in columns if name not in counts)
        connection.execute(f"""
            merge into {table} as tally
            using (
                with {", ".join(f"{name} as ({source})" for name, source in sources.items())}
                select * replace ({", ".join(f"{sign} * {name} as {name}" for name in counts)}) from (\n{query}\n)
            ) as change
            on {" and ".join(same_group)}
            when matched and {" and ".join(f"tally.{name} + change.{name} = 0" for name in counts)} then delete
            when matched then update set {", ".join(f"{name} = tally.{name} + change.{name}" for name in counts)}
            when not matched then insert by name
        """)
