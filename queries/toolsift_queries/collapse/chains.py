"""Finds the runs of tools that the model nearly always walks in order, passing an id along."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from toolsift_ingest.wording import listed
from toolsift_queries import runner
from toolsift_queries.collapse.carrying import Source
from toolsift_queries.collapse.jobs import Job, Opening
from toolsift_queries.collapse.merges import Apart
from toolsift_queries.collapse.survey import Survey, Why
from toolsift_queries.collapse.walks import Recorded, origins_of, recorded, strides
from toolsift_queries.patterns.vocabulary import role_of

MAX_LENGTH = 5
ONLY_A_START = 0.95  # A first tool that leads on this often has no use of its own.
SAMPLE_WALKS = 60
SAMPLE_CALLS = 600


@dataclass
class Link:
    """The walks that came the whole way from the chain's first tool to this one."""

    tool_id: str
    walks: Counter[Job] = field(default_factory=Counter)
    runs: Counter[Job] = field(default_factory=Counter)  # Those whose first use of the tool was such a walk.
    round_trips: Counter[Job] = field(default_factory=Counter)
    carried: dict[str, Source] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)  # Parameters that do not follow their namesakes in earlier steps.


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
        for link in self.links:  # A run may walk the chain first, and use the tool alone later.
            if link.walks.total() < survey.history.use_counts[link.tool_id]:
                outside[link.tool_id] = outside[link.tool_id] or Counter([*using[link.tool_id]][:1])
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
        return {key: using[key] - self.links[-1].runs | outside.get(key, Counter()) for key in self.tool_ids}


def find_chains(survey: Survey) -> tuple[list[Chain], list[Apart]]:
    """Chains that share no tool, and the tools that nearly always follow another but may not be joined to it."""
    chains, apart = [], {}
    likely = _count_walks(survey, _likely_paths(survey))
    for chain, calls in zip(likely, _sample_calls(survey, likely), strict=True):
        if refusal := _cut(chain, calls, survey):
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
    for number, agent, flow, opener_id, walks, runs, round_trips in rows:
        job, link = survey.history.job_of[Opening(agent, flow, opener_id)], links[number]
        link.walks[job] += walks
        link.runs[job] += runs
        link.round_trips[job] += round_trips
    return chains


def _sample_calls(survey: Survey, chains: list[Chain]) -> list[list[Recorded]]:
    samples: list[list[Recorded]] = [[] for _ in chains]
    if wanted := [{"number": number, "tool_ids": chain.tool_ids} for number, chain in enumerate(chains)]:
        sizes = {"walks": SAMPLE_WALKS, "most_calls": SAMPLE_CALLS}
        rows = runner.run(survey.connection, "collapse/questions/walked_calls", chains=wanted, **sizes).fetchall()
        for number, *row in rows:
            samples[number].append(recorded(row))
    return samples


def _cut(chain: Chain, calls: list[Recorded], survey: Survey) -> Apart | None:
    """Ends the chain at its first link that is not walked often enough, needs the model, or crosses a bound."""
    walked = [each for each in strides(calls, chain.tool_ids) if each.start < len(each.before)]
    links, chain.links = chain.links, []
    counts = [chain.first_uses, *(link.walks.total() for link in links)]
    for link, (before, walks) in zip(links, pairwise(counts), strict=True):
        if walks < max(survey.settings.min_walks, survey.settings.chain_share * before):
            return None
        sample = [each for each in walked if each.call.tool_id == link.tool_id and each.call.arguments is not None]
        earlier = [survey.tools[key] for key in chain.tool_ids]
        link.carried, picked, link.own = origins_of(survey.tools[link.tool_id], earlier, sample)
        if not picked and not _needs_no_model(link, chain, survey):
            return None
        choice = ("choice", f"The model picks {listed(picked)} from what it has read, which code could not do for it.")
        if why := _why_unjoinable(link.tool_id, chain, survey) or (choice if picked else None):
            lead = f"It follows {survey.tools[chain.tool_ids[-1]].name} {walks / before:.0%} of the time. "
            return Apart(link.tool_id, chain.tool_ids, why[0], lead + why[1])
        chain.links.append(link)
    return None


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
    if survey.tools[chain.first_id].server != survey.tools[tool_id].server:
        return "server", "They are on different servers, which fail and are deployed separately."
    if survey.holders[chain.first_id] - survey.holders[tool_id]:
        return "agents", "Some agents are offered the first tool without it."
    return None
