"""Runs the pattern rules on each batch. The order of the files is the order of the work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection
from msgspec.structs import astuple

from toolsift_ingest.store.tables import column, insert, stage
from toolsift_queries import runner
from toolsift_queries.patterns import vocabulary
from toolsift_queries.patterns.settings import PatternSettings, Thresholds


class Rule(NamedTuple):
    pattern: str
    name: str  # Its file is rules/PATTERN/NAME.sql.
    needs: str  # A column of evidence/leads.sql. A batch without it skips the rule.
    is_candidate: bool = False  # Only other conversations can settle what it finds.


# Where two rules fault one call, the earlier stands.
RULES = (
    Rule("wrong_tool", "not_offered", "unknown_tools"),
    Rule("bad_argument", "unparseable", "unparsed_arguments"),
    Rule("bad_argument", "schema_violation", "violations"),
    Rule("wrong_tool", "error_names_tool", "complaints"),
    Rule("wrong_tool", "sibling_answered", "swaps"),
    Rule("bad_argument", "unknown_parameter", "violations"),
    Rule("bad_argument", "server_validation", "complaints"),
    Rule("bad_argument", "respelt_retry", "retries"),
    Rule("wrong_tool", "user_correction", "protests"),
    Rule("wrong_tool", "irrelevant_answer", "second_searches"),
    Rule("wrong_tool", "overlooked_sibling", "empty_searches"),
    Rule("wrong_tool", "unrecovered_confusion", "misses", is_candidate=True),
    Rule("bad_argument", "label_for_id", "misses", is_candidate=True),
    Rule("thrash", "oscillation", "repeats"),
    Rule("thrash", "identical_repeat", "repeats"),
    Rule("thrash", "fruitless_rewording", "busy_turns"),
    Rule("thrash", "manual_assembly", "busy_turns"),
    Rule("silent_no_op", "zero_count", "write_results"),
    Rule("silent_no_op", "record_unchanged", "sightings"),
    Rule("silent_no_op", "read_shows_old", "sightings"),
)
# The files of evidence/ that rules share, and the leads that call for each.
EVIDENCE = {
    "shared_values": {"swaps", "protests", "second_searches", "empty_searches", "misses", "sightings"},
    "changed_arguments": {"complaints", "retries"},
    "repeats": {"repeats"},
    "writes": {"write_results", "sightings"},
    "unmet_requests": {"sightings"},
}


def user_rules(settings: PatternSettings, folder: Path) -> dict[str, str]:
    """The user's own rules, as file name and SQL. `folder` holds toolsift.toml."""
    if not settings.rules:
        return {}
    from toolsift_queries.patterns.user_rules import read_rules

    return read_rules(settings, folder)


@contextmanager
def classifying(connection: DuckDBPyConnection, settings: PatternSettings) -> Iterator[None]:
    """Make temp table batch_outcomes, with the columns that schema.sql adds to calls. The block runs meanwhile."""
    from toolsift_queries.patterns.extraction import extracting_summaries

    _prepare(connection, settings)
    runner.run(connection, "patterns/evidence/tables")
    with extracting_summaries(connection, settings):
        yield
    if column(connection, "select 1 from argument_summaries where statement is not null limit 1"):
        runner.run(connection, "patterns/evidence/statement_kinds")
    runner.run(connection, "patterns/evidence/steps")
    if column(connection, "select 1 from steps where is_unclear limit 1"):
        runner.run(connection, "patterns/evidence/setbacks")
    runner.run(connection, "patterns/evidence/outcomes")


def find(connection: DuckDBPyConnection, settings: PatternSettings, rules: dict[str, str]) -> None:
    """Store the batch's findings and candidates, and tally what it shows."""
    from toolsift_queries.patterns.extraction import extract_fields

    if column(connection, "select 1 from steps where is_fruitless limit 1"):
        runner.run(connection, "patterns/evidence/failures")
    runner.run(connection, "patterns/evidence/pairs")
    extract_fields(connection)
    leads = set(column(connection, runner.sql_text("patterns/evidence/leads")))
    for name, needed_by in EVIDENCE.items():
        if leads & needed_by:
            runner.run(connection, f"patterns/evidence/{name}")
    for rank, rule in enumerate(RULES, start=1):
        if rule.needs in leads:
            query = runner.sql_text(f"patterns/rules/{rule.pattern}/{rule.name}")
            names = f"'{rule.pattern}' as pattern, '{rule.name}' as rule"
            labels = f"{names}, {rank} as rank, {rule.is_candidate} as is_candidate"
            connection.execute(f"insert into proposals by name select {labels}, * from (\n{query})")
    if rules:
        _propose_user_findings(connection, rules)
    if column(connection, "select step from proposals limit 1"):
        for name in ("settle", "charge", "file_findings"):
            runner.run(connection, f"patterns/{name}")


def learn(connection: DuckDBPyConnection, settings: PatternSettings) -> None:
    """Judge the candidates that are new, or whose lessons have changed. Runs once, just before each commit."""
    if not column(connection, "select rule from candidates limit 1"):
        connection.execute("delete from lessons")
        return
    _prepare(connection, settings)
    runner.run(connection, "patterns/learning/lessons")
    if column(connection, "select rule from candidates where not is_judged limit 1"):
        runner.run(connection, "patterns/learning/judge")
        runner.run(connection, "patterns/file_findings")


def _prepare(connection: DuckDBPyConnection, settings: PatternSettings) -> None:
    """Give the connection the vocabulary, the settings and the macros, once."""
    if column(connection, "select getvariable('undone')") != [None]:
        return
    variables = {f"phrases.{kind}": expression for kind, expression in vocabulary.phrases().items()}
    variables |= {f"patterns.{name}": getattr(settings, name) for name in Thresholds.__struct_fields__}
    runner.run(connection, "patterns/macros", undone=vocabulary.undone_states(), **variables)
    insert(connection, "mutes", [astuple(mute) for mute in settings.mute])


def _propose_user_findings(connection: DuckDBPyConnection, rules: dict[str, str]) -> None:
    from toolsift_queries.patterns.user_rules import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, run_rules

    columns = ", ".join(("rule", *REQUIRED_COLUMNS, *OPTIONAL_COLUMNS))
    stage(connection, "user_findings", f"select {columns} from findings", run_rules(connection, rules))
    runner.run(connection, "patterns/propose_user_findings")
