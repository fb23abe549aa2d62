"""The few things to do first."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from toolsift_ingest.wording import counted, listed
from toolsift_queries.review.outages import Outage
from toolsift_queries.review.trends import Problem
from toolsift_queries.review.wording import TASKS, amount, phrase

ACTIONS = 5
OTHERS_NAMED = 3
HABIT_CONVERSATIONS, HABIT_SHARE = 5, 0.2  # One error in the agent's own code, seen this widely, is a habit.
REGRESSIONS = ("new", "worse")
OUTAGE_FIX = "Check the service behind it, its credentials and its limits. If it will stay down, take it off the menu."
BUILT_IN_FIX = "{tool} is built into the client, so you cannot change it. In the agent's instructions, {advice}."
BUILT_IN_ADVICE = {
    "bad_argument": "state the rule that the example broke",
    "wrong_tool": "say which tool is for this job",
    "silent_no_op": "ask it to check such a write afterwards",
    "oversized": "ask for narrower requests, such as a range of lines or filtered output",
}


class Action(Struct, frozen=True):
    kind: str  # `outage`, a pattern, `oversized`, `turn off`, or a kind of plan step.
    title: str
    evidence: str
    fix: str | None
    saving: str | None
    tool_ids: list[str]
    is_regression: bool = False
    problem_id: str | None = None
    conversation_id: str | None = None
    example: str | None = None
    also: str | None = None  # The tool's other problems.
    failure_ids: str | None = None  # Of an outage: its rows of `failures()`, joined by commas.
    cap_tokens: int | None = None  # Of oversized results.


def first_actions(
    outages: Sequence[Outage],
    problems: Sequence[Problem],
    outcomes: Sequence[Mapping[str, Any]],
    savings: Sequence[Action],
    conversations: int,
) -> list[Action]:
    """Outages, then problems that are new or worse. Then a problem and a saving in turn, as they share no unit.

    A tool gets one item, for its worst problem, since one person will look at them all. A mistake of one conversation
    comes last.
    """
    linked = {row["problem_id"]: row for row in outcomes if row["is_clear"] and row["gap"] > 0}
    down = {tool_id for outage in outages for tool_id in outage.tool_ids}
    by_tool = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: _harm(problem, linked), reverse=True):
        is_outage = problem.tool_id in down and problem.pattern in ("failure", "thrash")
        if problem.conversations and _is_worth_mending(problem, linked, conversations) and not is_outage:
            by_tool[problem.tool_id].append(problem)
    regressions, standing, strays = list[Action](), list[Action](), list[Action]()
    for worst, *others in by_tool.values():
        mend = _mend(worst, others, linked.get(worst.problem_id), conversations)
        is_stray = worst.conversations == 1 and not _is_grave(worst, linked)
        (regressions if mend.is_regression else strays if is_stray else standing).append(mend)
    in_turn = filter(None, chain.from_iterable(zip_longest(standing, savings)))
    return list(islice(chain(map(_restore, outages), regressions, in_turn, strays), ACTIONS))


def for_built_in(action: Action, built_in: Collection[str]) -> Action:
    """Advice to change a tool's definition is of no use to someone whose client ships the tool."""
    if action.kind not in BUILT_IN_ADVICE or action.tool_ids[0] not in built_in:
        return action
    return replace(action, fix=BUILT_IN_FIX.format(tool=action.tool_ids[0], advice=BUILT_IN_ADVICE[action.kind]))


def _harm(problem: Problem, linked: Collection[str]) -> tuple[int, ...]:
    return (
        problem.trend in REGRESSIONS,
        _is_grave(problem, linked),
        problem.conversations > 1,
        problem.confidence == "confirmed",
        problem.conversations + 2 * problem.unrecovered_conversations,
        problem.wasted_tokens or 0,
    )


def _is_worth_mending(problem: Problem, linked: Collection[str], conversations: int) -> bool:
    if problem.trend in REGRESSIONS or _is_grave(problem, linked):
        return True
    if (problem.pattern, problem.cause) == ("failure", "code"):  # A tool that reports a failing test does its job.
        return problem.conversations >= max(HABIT_CONVERSATIONS, HABIT_SHARE * conversations)
    is_lasting_mistake = problem.pattern != "failure" and problem.unrecovered_conversations > 0
    return problem.conversations > 1 or (is_lasting_mistake and problem.confidence == "confirmed")


def _is_grave(problem: Problem, linked: Collection[str]) -> bool:
    """A write that was surely lost, or a problem that clearly goes with failed conversations."""
    return (problem.pattern, problem.confidence) == ("silent_no_op", "confirmed") or problem.problem_id in linked


def _restore(outage: Outage) -> Action:
    return Action(
        kind="outage",
        title=f"Find out why {outage.subject} {'failed' if outage.has_worked_since else 'fails'}",
        evidence=outage.evidence,
        fix=OUTAGE_FIX,
        saving=None,
        tool_ids=outage.tool_ids,
        is_regression=True,
        problem_id=outage.problem_id,
        conversation_id=outage.conversation_id,
        example=outage.message,
        failure_ids=",".join(outage.problem_ids),
    )


def _mend(problem: Problem, others: Sequence[Problem], outcome: Mapping[str, Any] | None, conversations: int) -> Action:
    is_regression = problem.trend in REGRESSIONS
    evidence = f"Hurt {problem.conversations:,} of {counted(conversations, 'conversation')}"
    if is_regression:
        evidence += (
            ", and was never seen before" if problem.trend == "new" else f", up from {problem.conversations_before:,}"
        )
    evidence += "."
    if problem.unrecovered_conversations:
        evidence += f" The agent did not recover in {problem.unrecovered_conversations:,}."
    if outcome:
        ended = "failed their task" if outcome["measure"] == "success" else "scored below the median"
        evidence += (
            f" {outcome['failure_rate']:.0%} of its conversations {ended}, against "
            f"{outcome['other_failure_rate']:.0%} of the others, which is association and not proof."
        )
    if problem.confidence != "confirmed":
        evidence += " This is suspected, not confirmed."
    if is_regression and problem.related_change:
        evidence += f" In the same period: {problem.related_change}."
    also = [f"{other.title} ({counted(other.conversations, 'conversation')})" for other in others]
    return Action(
        kind=problem.pattern,
        title=phrase(asdict(problem), TASKS),
        evidence=evidence,
        fix=problem.fix,
        saving=f"{amount(problem.wasted_tokens, problem.wasted_usd)} wasted in this period."
        if problem.wasted_tokens
        else None,
        tool_ids=[problem.tool_id],
        is_regression=is_regression,
        problem_id=problem.problem_id,
        conversation_id=problem.conversation_id,
        example=problem.evidence,
        also=f"{listed(also, OTHERS_NAMED)}." if also else None,
    )
