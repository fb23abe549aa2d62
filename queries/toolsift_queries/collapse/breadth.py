"""Judges the tools that already hold several actions."""

from collections import defaultdict

from toolsift_ingest.effects import READING_KINDS, effect_of, verb_of
from toolsift_ingest.wording import counted, listed
from toolsift_queries import runner
from toolsift_queries.collapse.rows import BreadthRow
from toolsift_queries.collapse.settings import PlanSettings
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.collapse.traits import is_irreversible

# With no call to an action in this many calls of its tool, its true share is below 10%.
MIN_CALLS = 30


def breadth_rows(survey: Survey) -> list[BreadthRow]:
    called: dict[str, dict[str, int]] = defaultdict(dict)
    for tool_id, action, calls in runner.run(survey.connection, "collapse/questions/actions").fetchall():
        called[tool_id][action] = calls
    rows = [_row(survey, key, called[key]) for key, traits in survey.traits.items() if traits.selector or called[key]]
    return sorted(rows, key=lambda row: (not row.is_too_broad, -len(row.actions), row.tool_id))


def dangerous_actions(actions: list[str]) -> list[str]:
    """Those that need a gate of their own, where they share a tool with actions that do not."""
    verbs = {action: verb_of(action) for action in actions}
    dangerous = [
        action
        for action, verb in verbs.items()
        if effect_of(action) == "destroy"
        or (verb and verb.kind not in READING_KINDS and verb.word != "post" and is_irreversible(verb))
    ]
    return dangerous if len(dangerous) < len(actions) else []


def excess_of(tool: Tool, actions: list[str], settings: PlanSettings) -> str:
    """What makes a tool too broad, or nothing."""
    sizes = (
        (len(set(actions) - {"help"}), settings.max_actions, "action"),
        (len(tool.parameters), settings.max_parameters, "parameter"),
    )
    return listed([counted(size, noun) for size, limit, noun in sizes if size > limit])


def _row(survey: Survey, tool_id: str, called: dict[str, int]) -> BreadthRow:
    tool = survey.tools[tool_id]
    selector, declared = survey.traits[tool_id].selector or (None, [])
    actions = declared or sorted(called)
    calls = sum(called.values())
    unused = [action for action in actions if action not in called] if declared and called else None

    excess = excess_of(tool, actions, survey.settings)
    advice = [f"It has {excess}: split it by subject, and reads from writes."] if excess else []
    if dangerous := dangerous_actions(actions):
        advice.append(f"Move {listed(dangerous)} to a tool that can be gated on its own.")
    if idle := [action for action in unused or () if action != "help" and action not in dangerous]:
        verdict = "drop what nobody needs" if calls >= MIN_CALLS else "too few to judge by"
        advice.append(f"No use of {listed(idle)} in {counted(calls, 'call')}: {verdict}.")
    return BreadthRow(
        *tool.labels,
        selector=selector,
        actions=actions,
        unused_actions=unused,
        calls=survey.history.calls[tool_id],
        parameters=len(tool.parameters) if tool.is_defined else None,
        definition_tokens=survey.history.tokens([tool]) if tool.is_defined else None,
        is_too_broad=bool(excess),
        advice=" ".join(advice) or None,
    )
