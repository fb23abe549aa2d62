"""Merges and chains with their drafts, and which of them can stand together in one plan."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from toolsift_ingest.wording import counted, listed
from toolsift_queries.collapse.chains import Chain, find_chains
from toolsift_queries.collapse.drafts import Draft, draft_chain, draft_merge
from toolsift_queries.collapse.jobs import Job
from toolsift_queries.collapse.likeness import pair_of
from toolsift_queries.collapse.merges import Apart, Merger
from toolsift_queries.collapse.names import first_free
from toolsift_queries.collapse.rows import ApartRow, CandidateRow
from toolsift_queries.collapse.settings import Style
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool, names_of

MIN_SAVED_SHARE = 0.1  # Of the tokens that a merge replaces.


@dataclass(eq=False)
class Candidate:
    tools: list[Tool]
    draft: Draft
    reason: str
    chain: Chain | None = None
    runs_outside: dict[str, Counter[Job]] = field(default_factory=dict)  # What a chain's tools are still needed for.
    is_decided: bool = False
    is_planned: bool = True

    @property
    def kind(self) -> str:
        return "chain" if self.chain else "merge"

    @property
    def step_id(self) -> str:
        return f"{self.kind}:{self.draft.tool.tool_id}"

    @property
    def tool_ids(self) -> list[str]:
        return [tool.tool_id for tool in self.tools]

    @property
    def replaced(self) -> list[Tool]:
        return [tool for tool in self.tools if not self.runs_outside.get(tool.tool_id)]

    @property
    def is_defined(self) -> bool:
        return all(tool.is_defined for tool in self.tools)


def find_candidates(survey: Survey, style: Style) -> tuple[list[Candidate], list[Apart]]:
    """A tool goes to one planned candidate: a person's choice, else a chain of reads, else a merge, else a chain."""
    drafter = _Drafter(survey, style)
    found = [
        drafter.merge(tool_ids, "A person decided to merge them.", into)
        for into, tool_ids in survey.decided_merges.items()
    ]
    claimed = survey.to_delete | {key for each in found for key in each.tool_ids}
    chains, unchained = find_chains(survey)
    walked = [drafter.chain(chain) for chain in chains]
    firsts = [each for each in walked if each.is_decided or all(survey.traits[key].is_read for key in each.tool_ids)]
    firsts = [each for each in firsts if each.is_planned and claimed.isdisjoint(each.tool_ids)]
    claimed.update(*(each.tool_ids for each in firsts))

    merger = Merger(survey, [tool_id for tool_id in survey.tools if tool_id not in claimed])
    groups = merger.groups()
    merges = [drafter.merge(*group) for group in groups]
    groups = [group for group, merge in zip(groups, merges, strict=True) if _is_worth_reading(merge, survey)]
    found += [merge for merge in merges if _is_worth_reading(merge, survey)]
    claimed.update(*(each.tool_ids for each in found if each.is_planned))
    for each in walked:
        each.is_planned &= each in firsts or claimed.isdisjoint(each.tool_ids)
    found += walked

    chained = {tool_id for chain in chains for tool_id in chain.tool_ids}
    apart = [each for each in merger.apart(groups) if each.tool_id not in chained] + unchained
    return sorted(found, key=lambda each: (-_worth(each, survey), each.step_id)), apart


def _tokens_saved(candidate: Candidate, survey: Survey) -> int:
    """In the mean request, as the plan counts it: nothing where no request carries the tools."""
    loads, draft = survey.history.today, candidate.draft.tool
    saved = (
        load.requests
        * (sum(load.sizes.get(tool.tool_id, 0) for tool in candidate.replaced) - draft.tokens(load.family))
        for load in loads
        if any(tool.tool_id in load.sizes for tool in (*candidate.replaced, candidate.tools[0]))
    )
    return round(sum(saved) / sum(load.requests for load in loads))


def _is_worth_reading(merge: Candidate, survey: Survey) -> bool:
    """A pair that saves nothing, was never confused and is not plainly about one thing is noise."""
    if survey.history.tokens(merge.tools) > survey.history.tokens([merge.draft.tool]) or len(merge.tools) > 2:
        return True
    pair = pair_of(*(tool.tool_id for tool in merge.tools))
    return pair in survey.confusions or survey.likeness.subject(*pair) == 1


def _worth(candidate: Candidate, survey: Survey) -> float:
    """Tokens over the history, so that a chain's round trips and a merge's definitions can be compared."""
    history = survey.history
    saved = history.tokens(candidate.replaced) - history.tokens([candidate.draft.tool]) if candidate.is_defined else 0
    offers = sum(load.requests for load in history.today if candidate.tools[0].tool_id in load.sizes)
    trips = candidate.chain.round_trips.items() if candidate.chain else ()
    return saved * max(offers, 1) + sum(count * history.request_tokens.get(job, 0) for job, count in trips)


class _Drafter:
    def __init__(self, survey: Survey, style: Style) -> None:
        self.survey, self.style = survey, style
        self.names = set(names_of(survey.tools.values()))

    def merge(self, tool_ids: list[str], reason: str, into: str | None = None) -> Candidate:
        tools = [self.survey.tools[key] for key in tool_ids]
        # A tool that takes over keeps its name.
        name = tools[0].name if into == tool_ids[0] else into and first_free([into.rpartition("/")[2]], self.names)
        draft = draft_merge([self.survey.traits[key] for key in tool_ids], self.style, self.names, name)
        self.names.add(draft.tool.name)
        candidate = Candidate(tools, draft, reason, is_decided=not self.survey.merge_into.keys().isdisjoint(tool_ids))
        before = self.survey.history.tokens(tools)
        saved = before - self.survey.history.tokens([draft.tool])
        is_worth_it = saved >= MIN_SAVED_SHARE * before
        is_worth_it &= _tokens_saved(candidate, self.survey) >= self.survey.settings.min_saved_tokens
        candidate.is_planned = candidate.is_defined and (is_worth_it or candidate.is_decided)
        return candidate

    def chain(self, chain: Chain) -> Candidate:
        members = [self.survey.traits[key] for key in chain.tool_ids]
        is_decided = self.survey.chain_into.keys() >= set(chain.tool_ids)
        into = self.survey.chain_into[chain.first_id] if is_decided else None
        name = into and first_free([into.rpartition("/")[2]], self.names)
        draft = draft_chain(members, chain.links, self.names, name)
        self.names.add(draft.tool.name)
        passed = list(dict.fromkeys(name for link in chain.links for name in link.carried))
        reason = (
            f"{chain.walks / chain.first_uses:.0%} of the uses of {members[0].tool.name} go on through "
            f"{listed([each.tool.name for each in members[1:]])} ({counted(chain.walks, 'walk')})"
            f"{f', carrying {listed(passed)}' if passed else ', with nothing new to decide'}."
        )
        candidate = Candidate([each.tool for each in members], draft, reason, chain, chain.runs_outside(self.survey))
        if staying := [tool.name for tool in candidate.tools if tool not in candidate.replaced]:
            candidate.reason += f" Some runs also need {listed(staying)} outside the chain."
        is_worth_it = _tokens_saved(candidate, self.survey) > 0 and _worth(candidate, self.survey) > 0
        candidate.is_decided = is_decided
        candidate.is_planned = candidate.is_defined and (is_worth_it or is_decided)
        return candidate


def candidate_row(candidate: Candidate, survey: Survey) -> CandidateRow:
    history, draft, chain = survey.history, candidate.draft, candidate.chain
    row: dict[str, Any] = {
        "kind": candidate.kind,
        "name": draft.tool.name,
        "tools": names_of(candidate.tools),
        "tool_ids": candidate.tool_ids,
        "server": draft.tool.server,
        "reason": candidate.reason,
        "calls": sum(history.calls[tool.tool_id] for tool in candidate.tools),
        "gives_up": draft.gives_up,
        "step_id": candidate.step_id if candidate.is_planned else None,
    }
    if candidate.is_defined:
        before, after = history.tokens(candidate.replaced), history.tokens([draft.tool])
        row |= {"tokens_before": before, "tokens_after": after, "tokens_saved": _tokens_saved(candidate, survey)}
        row |= {"definition": json.dumps(draft.tool.as_mcp(), ensure_ascii=False), "help": draft.help}
    if chain:
        row |= {
            "walks": chain.walks,
            "follow_share": chain.walks / chain.first_uses,
            "carried": [", ".join(link.carried) for link in chain.links],
            "round_trips_saved": chain.round_trips.total(),
        }
    return CandidateRow(**row)


def apart_row(apart: Apart, survey: Survey) -> ApartRow:
    others = names_of(survey.tools[key] for key in apart.others)
    return ApartRow(*survey.tools[apart.tool_id].labels, others, apart.cause, apart.reason)
