"""The few things to do first."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby, islice, zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from toolsift_ingest.wording import counted
from toolsift_queries.collapse.words import joined
from toolsift_queries.review.trends import Problem
from toolsift_queries.review.wording import TASKS, phrase

ACTIONS = 5
LEAST_MENU_SHARE = 0.02  # A smaller cut is not worth one of the places.

# For each kind of plan step: what to call several of them, and how to go about it.
STEPS = {
    "delete": ("Delete {tools} with no calls", "Record each with toolsift decide, then take them off the servers."),
    "merge": ("Merge {tools} that overlap or follow one another", "toolsift collapse drafts the definitions."),
    "defer": ("Put {tools} with rare use behind discovery", "toolsift plan drafts the discovery tools."),
    "scope": ("Give each job a menu of its own", "toolsift plan lists the toolsets."),
}
GROUNDS = {"delete": "Offered and never called", "defer": "Needed too rarely to pay for a place in every request"}


class Action(Struct, frozen=True):
    kind: str  # A pattern, or a kind of plan step.
    title: str
    evidence: str
    fix: str
    saving: str | None
    tool_ids: list[str]
    is_regression: bool = False
    problem_id: str | None = None
    conversation_id: str | None = None
    example: str | None = None


def first_actions(problems: Sequence[Problem], steps: Sequence[Mapping[str, Any]], conversations: int) -> list[Action]:
    """Problems that are new or worse. Then a problem and a cut to the menu in turn, as harm and tokens share no unit.

    A problem of one conversation comes last, unless it is a write that was surely lost.
    """
    live = sorted(
        (problem for problem in problems if problem.conversations),
        key=lambda problem: (-problem.unrecovered_conversations, -problem.conversations, -(problem.wasted_tokens or 0)),
    )
    regressions, standing, strays = [], [], []
    for problem in live:
        mend = _mend(problem, conversations)
        if mend.is_regression:
            regressions.append(mend)
        elif problem.conversations > 1 or (problem.pattern, problem.confidence) == ("silent_no_op", "confirmed"):
            standing.append(mend)
        else:
            strays.append(mend)
    in_turn = filter(None, chain.from_iterable(zip_longest(standing, _cuts(steps))))
    return list(islice(chain(regressions, in_turn, strays), ACTIONS))


def _mend(problem: Problem, conversations: int) -> Action:
    is_regression = problem.trend in ("new", "worse")
    evidence = f"Hurt {problem.conversations:,} of {counted(conversations, 'conversation')}"
    if is_regression:
        evidence += (
            ", and was never seen before" if problem.trend == "new" else f", up from {problem.conversations_before:,}"
        )
    evidence += "."
    if problem.unrecovered_conversations:
        evidence += f" The agent did not recover in {problem.unrecovered_conversations:,}."
    if problem.confidence != "confirmed":
        evidence += " This is suspected, not confirmed."
    if is_regression and problem.related_change:
        evidence += f" In the same period: {problem.related_change}."
    saving = None
    if problem.wasted_tokens:
        saving = f"{_amount(problem.wasted_tokens, problem.wasted_usd)} wasted in this period."
    return Action(
        problem.pattern,
        phrase(asdict(problem), TASKS),
        evidence,
        problem.fix,
        saving,
        [problem.tool_id],
        is_regression,
        problem.problem_id,
        problem.conversation_id,
        problem.evidence,
    )


def _cuts(steps: Sequence[Mapping[str, Any]]) -> Iterator[Action]:
    """The plan's steps by kind, in its own order, so that each saving stands given those before it.

    Steps that a person has already decided on are followed up elsewhere.
    """
    chosen = (step for step in steps if step["is_chosen"] and not step["is_decided"])
    for kind, group in groupby(chosen, key=lambda step: "merge" if step["kind"] == "chain" else step["kind"]):
        of_kind = list(group)
        saved, menu = sum(step["tokens_saved"] or 0 for step in of_kind), of_kind[0]["tokens_before"]
        if not menu or saved < LEAST_MENU_SHARE * menu:
            continue
        tools = list(dict.fromkeys(tool for step in of_kind for tool in step["tool_ids"]))
        saving = f"{saved:,} of the {menu:,} definition tokens in each request."
        if replayed := sum(step["replayed_tokens_saved"] or 0 for step in of_kind):
            is_priced = all(step["replayed_saved_usd"] is not None and not step["is_cost_partial"] for step in of_kind)
            usd = sum(step["replayed_saved_usd"] for step in of_kind) if is_priced else None
            saving += f" Replayed on all the history, {_amount(replayed, usd)}."
        title, fix = STEPS[kind]
        if kind in GROUNDS:
            evidence = f"{GROUNDS[kind]}: {joined(tools, 10)}."
        else:
            evidence = " ".join(step["summary"] for step in of_kind[:3]) + (
                f" And {len(of_kind) - 3:,} more." if len(of_kind) > 3 else ""
            )
        yield Action(kind, title.format(tools=counted(len(tools), "tool")), evidence, fix, saving, tools)


def _amount(tokens: int, usd: float | None) -> str:
    return f"{tokens:,} tokens" + (f" (${usd:,.2f})" if usd and usd >= 0.005 else "")
