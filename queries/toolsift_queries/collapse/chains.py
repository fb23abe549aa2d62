"""Finds the runs of tools that the model nearly always walks in order, passing an id along."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from toolsift_queries import runner
from toolsift_queries.collapse.jobs import Job, Opening
from toolsift_queries.collapse.merges import Apart
from toolsift_queries.collapse.survey import Survey, Why
from toolsift_queries.patterns.vocabulary import role_of

MAX_LENGTH = 5
ONLY_A_START = 0.95  # A first tool that leads on this often has no use of its own.
CARRIED_SHARE = 0.6  # Of the walks, those in which an argument must be seen to come from the result before.


@dataclass
class Link:
    """The walks that came the whole way from the chain's first tool to this one."""

    tool_id: str
    walks: Counter[Job] = field(default_factory=Counter)
    runs: Counter[Job] = field(default_factory=Counter)  # Those whose first use of the tool was such a walk.
    round_trips: Counter[Job] = field(default_factory=Counter)
    seen_carried: Counter[str] = field(default_factory=Counter)
    carried: list[str] = field(default_factory=list)


@dataclass
class Chain:
    first_id: str
    first_uses: int
    links: list[Link]

    @property
    def tool_ids(self) -> list[str]:
        return [self.first_id, *(link.tool_id for link in self.links)]

    @property
    def walks(self) -> int:
        return self.links[-1].walks.total()

    @property
    def round_trips(self) -> Counter[Job]:
        return sum((link.round_trips for link in self.links), Counter())

    def runs_outside(self, survey: Survey) -> dict[str, Counter[Job]]:
        """For each tool, the runs that one tool for the whole chain would not have served."""
        using, tools = survey.history.runs_using, survey.tools
        outside = {link.tool_id: using[link.tool_id] - link.runs for link in self.links}
        at_hand = set(tools[self.first_id].required)
        # A run that stops early loses nothing by the extra reads, so long as they ask nothing more of it.
        is_harmless = all(
            survey.traits[link.tool_id].is_read and at_hand.union(link.carried).issuperset(tools[link.tool_id].required)
            for link in self.links
        )
        if is_harmless:
            alone = using[self.first_id] - self.links[0].runs
            is_only_a_start = alone.total() <= (1 - ONLY_A_START) * using[self.first_id].total()
            return {self.first_id: Counter() if is_only_a_start else alone} | outside
        return {key: using[key] - self.links[-1].runs for key in self.tool_ids}


def find_chains(survey: Survey) -> tuple[list[Chain], list[Apart]]:
    """Chains that share no tool, and the tools that nearly always follow another but may not be joined to it."""
    chains, apart = [], {}
    for chain in _count_walks(survey, _likely_paths(survey)):
        if refusal := _cut(chain, survey):
            apart[refusal.tool_id] = refusal
        if chain.links and chain.round_trips:
            chains.append(chain)
    taken: set[str] = set()
    chosen = []
    followers = {link.tool_id for chain in chains for link in chain.links}
    for chain in sorted(
        chains, key=lambda each: (-each.round_trips.total(), each.first_id in followers, each.tool_ids)
    ):
        if taken.isdisjoint(chain.tool_ids):
            taken.update(chain.tool_ids)
            chosen.append(chain)
    return chosen, [refusal for tool_id, refusal in sorted(apart.items()) if tool_id not in taken]


def _likely_paths(survey: Survey) -> list[list[str]]:
    """From each tool that has a usual successor, the commonest successors on from there."""
    settings, uses = survey.settings, survey.history.use_counts
    commonest: dict[str, tuple[int, str]] = {}
    for (first, second), count in survey.successions.items():
        if first in survey.tools and second in survey.tools:
            commonest[first] = max(commonest.get(first, (0, "")), (count, second))
    paths = []
    for first, (count, _) in sorted(commonest.items()):
        path = [first]
        if count >= max(settings.min_walks, settings.chain_share * uses[first]):
            while len(path) < MAX_LENGTH and path[-1] in commonest and commonest[path[-1]][1] not in path:
                path.append(commonest[path[-1]][1])
            paths.append(path)
    return paths


def _count_walks(survey: Survey, paths: list[list[str]]) -> list[Chain]:
    chains = [Chain(path[0], survey.history.use_counts[path[0]], list(map(Link, path[1:]))) for path in paths]
    links: list[Link] = []
    wanted = []
    for chain in chains:
        for length, link in enumerate(chain.links, 1):
            earlier = dict(enumerate(reversed(chain.tool_ids[:length]), 1))
            back = {f"earlier_{place}": earlier.get(place) for place in range(1, MAX_LENGTH)}
            wanted.append({"number": len(links), "tool_id": link.tool_id, **back})
            links.append(link)
    rows = runner.run(survey.connection, "collapse/questions/walks", paths=wanted).fetchall() if wanted else []
    for number, agent, flow, opener_id, carried, walks, runs, round_trips in rows:
        job, link = survey.history.job_of[Opening(agent, flow, opener_id)], links[number]
        link.walks[job] += walks
        link.runs[job] += runs
        link.round_trips[job] += round_trips
        link.seen_carried.update(dict.fromkeys(carried.split(",") if carried else (), walks))
    return chains


def _cut(chain: Chain, survey: Survey) -> Apart | None:
    """Ends the chain at its first link that is not walked often enough, needs the model, or crosses a bound."""
    links, chain.links = chain.links, []
    counts = [chain.first_uses, *(link.walks.total() for link in links)]
    for link, (before, walks) in zip(links, pairwise(counts), strict=True):
        if walks < max(survey.settings.min_walks, survey.settings.chain_share * before):
            return None
        link.carried = _carried(link, chain, survey)
        if not _needs_no_model(link, chain, survey):
            return None
        if why := _why_unjoinable(link.tool_id, chain, survey):
            lead = f"It follows {survey.tools[chain.tool_ids[-1]].name} {walks / before:.0%} of the time. "
            return Apart(link.tool_id, chain.tool_ids, why[0], lead + why[1])
        chain.links.append(link)
    return None


def _carried(link: Link, chain: Chain, survey: Survey) -> list[str]:
    tool = survey.tools[link.tool_id]
    seen = {name for name, count in link.seen_carried.items() if count >= CARRIED_SHARE * link.walks.total()}
    if not tool.is_defined:
        return sorted(seen)
    passed_on = {name for earlier in chain.links for name in earlier.carried}.intersection(tool.required)
    # A word from a fixed list, such as `open`, is in many results without having been taken from them.
    return [name for name, schema in tool.parameters.items() if name in seen | passed_on and "enum" not in schema]


def _needs_no_model(link: Link, chain: Chain, survey: Survey) -> bool:
    """Whether the call could be written before the earlier results are read."""
    tool = survey.tools[link.tool_id]
    given = {name for tool_id in chain.tool_ids for name in survey.tools[tool_id].parameters}
    return bool(link.carried) or (
        tool.is_defined
        and all(name in given and role_of(name, "parameters") in ("id", "name", None) for name in tool.required)
    )


def _why_unjoinable(tool_id: str, chain: Chain, survey: Survey) -> Why | None:
    if why := survey.why_untouchable(tool_id):
        return why
    if why := survey.why_untouchable(chain.first_id):
        return why[0], f"That tool stays on its own. {why[1]}"
    if not survey.traits[tool_id].is_read and survey.traits[chain.tool_ids[-1]].is_read:
        return "permission", "The model decides on the write after reading, so the two stay separate steps."
    if survey.holders[chain.first_id] - survey.holders[tool_id]:
        return "agents", "Some agents are offered the first tool without it."
    return None
