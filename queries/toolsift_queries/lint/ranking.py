"""Runs every rule, and puts the flaws in the order in which to mend them."""

from collections import Counter
from typing import get_args

from toolsift_ingest.errors import ToolsiftError
from toolsift_queries.collapse.rows import FlawRow
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.lint.definitions import definition_flaws
from toolsift_queries.lint.flaws import RULES, Flaw, Harm, Severity
from toolsift_queries.lint.menu import menu_flaws
from toolsift_queries.lint.observed import observed_flaws


def lint_rows(survey: Survey, rule: str | None, *, errors_only: bool = False) -> list[FlawRow]:
    """By the mistakes that each explains, then by severity. Within that, rules take turns to show their worst."""
    if rule is not None and rule not in RULES:
        raise ToolsiftError(f"There is no lint rule {rule!r}. The rules are {', '.join(RULES)}.")
    harm = Harm(survey)
    observed = [] if errors_only else list(observed_flaws(harm))  # None is an error, and they are slow to find.
    # Where the traces show which values a parameter takes, that is the better advice.
    known = {(flaw.tool, flaw.parameter) for flaw in observed if flaw.rule == "missing_enum"}
    flaws = [*menu_flaws(harm), *observed]
    for traits in survey.traits.values():
        found = definition_flaws(traits, harm)
        flaws += (flaw for flaw in found if flaw.rule != "loose_parameter" or (flaw.tool, flaw.parameter) not in known)

    flaws = [flaw for flaw in flaws if flaw.severity == "error" or not errors_only]
    rows = [(flaw, _row(flaw, survey)) for flaw in flaws if rule in (None, flaw.rule)]
    rows.sort(key=lambda each: (-each[0].size, -each[1].calls, each[1].tool_id or "", each[0].evidence))
    turns: Counter[tuple[str, str]] = Counter()
    ranked = []
    for flaw, row in rows:
        turns[flaw.rule, flaw.severity] += 1
        harm_seen = (-row.findings, -row.wasted_tokens)
        severity = get_args(Severity).index(flaw.severity)
        ranked.append(((*harm_seen, severity, turns[flaw.rule, flaw.severity], flaw.tool is not None, flaw.rule), row))
    return [row for _, row in sorted(ranked, key=lambda each: each[0])]


def _row(flaw: Flaw, survey: Survey) -> FlawRow:
    calls = survey.history.calls
    tool, tool_id, server = flaw.tool.labels if flaw.tool else (None, None, None)
    return FlawRow(
        tool=tool,
        tool_id=tool_id,
        server=server,
        rule=flaw.rule,
        severity=flaw.severity,
        parameter=flaw.parameter,
        evidence=flaw.evidence,
        fix=flaw.fix,
        findings=sum(mistake.findings for mistake in flaw.mistakes),
        wasted_tokens=sum(mistake.wasted_tokens for mistake in flaw.mistakes),
        calls=calls[flaw.tool.tool_id] if flaw.tool else 0,
    )
