"""Gives each conversation one outcome, from the scores that it carries or that name it."""

from statistics import fmean
from typing import NamedTuple

from toolsift_ingest.ids import is_unique
from toolsift_ingest.match.merging import order
from toolsift_ingest.match.spans import distinct
from toolsift_ingest.stored import Stored, with_steps
from toolsift_ingest.words import name_words

# How the words of a score's name begin. It says whether the task was done; or a high value is no good news.
_TASK_STEMS = ("succe", "pass", "reward", "resol", "solved", "correct", "accura", "goal", "task", "outcome", "complet")
_OTHER_STEMS = (
    *("toxic", "halluc", "harm", "bias", "malic", "offens", "pii", "inject", "jailbr", "refus", "unsafe", "violat"),
    *("error", "fail", "incorrect", "wrong", "frustrat", "escalat", "distance", "loss", "perplex"),
    *("latenc", "durat", "time", "cost", "token", "length", "count", "steps", "turns"),
)


class Outcome(NamedTuple):
    """The columns of batch_conversations that say how it went."""

    is_stated_success: bool | None = None
    score: float | None = None
    score_name: str | None = None


NO_OUTCOME = Outcome()


def outcomes(observations: list[Stored], found: dict[str, list[Stored]]) -> dict[str, Outcome]:
    """The outcomes of those conversations in `found` that have one."""
    carriers = [seen for seen in observations if seen.steps or seen.is_success is not None or seen.score is not None]
    stated = list(filter(_has_outcome, with_steps(carriers)))
    if not stated:
        return {}
    scores: dict[str, list[Stored]] = {}
    names: dict[str | None, str] = {}
    for name, members in found.items():
        scores[name] = list(filter(_has_outcome, members))
        if any(seen.kind != "context" for seen in members):  # An evaluator's own trace is no conversation.
            names |= {key: name for seen in members for key in (seen.trace_id, seen.response_id) if key}
    for seen in distinct([seen for seen in stated if seen.kind == "score"]):
        own_name = seen.conversation_id if seen.conversation_id in found else None
        response_id = seen.response_id if is_unique(seen.response_id) else None
        if scored := names.get(response_id) or names.get(seen.trace_id) or own_name or names.get(seen.response_id):
            scores[scored].append(seen)
    return {name: _combine(each) for name, each in scores.items()}


def _has_outcome(seen: Stored) -> bool:
    return seen.is_success is not None or seen.score is not None


def _combine(scores: list[Stored]) -> Outcome:
    """Scores of different names are never mixed. A later one replaces an earlier one of the same trace."""
    ranks = {name: _rank(name) for name in {seen.score_name or "score" for seen in scores}}
    name = min((name for name in ranks if ranks[name] is not None), key=lambda name: (ranks[name], name), default=None)
    if name is None:
        return NO_OUTCOME
    named = (seen for seen in sorted(scores, key=order) if (seen.score_name or "score") == name)
    latest = {seen.trace_id if seen.kind == "score" else None: seen for seen in named}.values()
    verdicts = [seen.is_success for seen in latest if seen.is_success is not None]
    values = [seen.score for seen in latest if seen.score is not None]
    return Outcome(all(verdicts) if verdicts else None, fmean(values) if values else None, name)


def _rank(name: str) -> int | None:
    """The lower, the more the name speaks of the task as a whole. None for a measure of something else."""
    words = name_words(name)
    if any(word.startswith(_OTHER_STEMS) for word in words):
        return None
    ranks = (rank for rank, stem in enumerate(_TASK_STEMS) if any(word.startswith(stem) for word in words))
    return next(ranks, len(_TASK_STEMS))
