"""The stages that run on each batch of reconciled conversations, inside its transaction."""

from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection
from xxhash import xxh3_64

import toolsift_ingest
from toolsift_ingest.store.tables import column
from toolsift_queries import runner
from toolsift_queries.collapse import stage as collapse
from toolsift_queries.patterns import stage as patterns
from toolsift_queries.settings import AnalysisSettings
from toolsift_queries.spend import stage as spend
from toolsift_queries.totals import stage as totals

# The code that stored results depend on. When it changes, as in an upgrade, they are derived again.
DERIVING_CODE = {
    Path(toolsift_ingest.__file__).parent: ("match", "store", "tokens"),
    runner.ROOT: (
        "analysis.py",
        "schema.sql",
        "store_batch.sql",
        "views",
        "patterns",
        "spend",
        "totals",
        *(f"collapse/{name}" for name in ("schema.sql", "summarise.sql", "stage.py")),
    ),
}


@cache
def _code_hash() -> str:
    digest = xxh3_64()
    for root, names in DERIVING_CODE.items():
        for top in (root / name for name in names):
            for path in sorted(top.rglob("*.*")) if top.is_dir() else [top]:
                if path.suffix != ".pyc":
                    digest.update(path.read_bytes())
    # Prices are stored too. The folder's name gives their version in far less time than importlib.metadata takes.
    if (prices := find_spec("genai_prices")) and prices.origin:
        for folder in Path(prices.origin).parents[1].glob("genai_prices-*"):
            digest.update(folder.name.encode())
    return digest.hexdigest()


class Analysis:
    def __init__(self, settings: AnalysisSettings) -> None:
        self.settings = settings
        self.has_totals_to_settle = False

    @cached_property
    def user_rules(self) -> dict[str, str]:
        return patterns.user_rules(self.settings.patterns, self.settings.folder)

    def fingerprint(self) -> str:
        inputs = (_code_hash(), self.settings.patterns, self.settings.spend, self.user_rules)
        return xxh3_64(msgspec.json.encode(inputs, order="deterministic")).hexdigest()

    def warm_up(self) -> None:
        spend.warm_up()

    def create(self, connection: DuckDBPyConnection) -> None:
        files = [
            runner.ROOT / "schema.sql",
            *sorted(runner.ROOT.glob("*/schema.sql")),
            *sorted(runner.ROOT.glob("views/*.sql")),
        ]
        for path in files:
            connection.execute(path.read_text(encoding="utf-8"))

    def remove(self, connection: DuckDBPyConnection) -> None:
        connection.execute(
            "create or replace temp table stale_conversations as "
            "select conversation_id from conversation_totals semi join touched_strands using (strand)"
        )
        if not column(connection, "from stale_conversations limit 1"):
            return
        patterns.retract(connection)
        stale = "semi join stale_conversations using (conversation_id)"
        totals.unsum(connection, f"calls {stale}", f"requests {stale}")
        [derived] = column(connection, "select value from meta where name = 'derived'")
        keyed = (
            "select table_name from duckdb_columns() where column_name = 'conversation_id' and database_name != 'temp'"
        )
        for table in column(connection, keyed):
            if f"table {table}" in derived.split(","):
                connection.execute(f"delete from {table} where conversation_id in (from stale_conversations)")

    def analyse(self, connection: DuckDBPyConnection) -> None:
        with patterns.classifying(connection, self.settings.patterns):
            spend.attribute(connection, self.settings.spend)
            collapse.summarise(connection)
        runner.run(connection, "store_batch")
        patterns.find(connection, self.settings.patterns, self.user_rules)
        totals.unsum(connection, "batch_calls", "batch_requests")

    def finish(self, connection: DuckDBPyConnection) -> None:
        patterns.learn(connection, self.settings.patterns)
        self.has_totals_to_settle = not totals.sum_days(connection)

    def settle(self, connection: DuckDBPyConnection) -> None:
        """Do what `finish` put off while more was to come."""
        self.has_totals_to_settle = not totals.sum_days(connection, changed_share=0)
