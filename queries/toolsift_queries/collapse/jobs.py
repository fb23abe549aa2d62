"""Sorts runs into jobs: by their agent and flow, and where no flow is recorded, by the tools used together."""

from collections import Counter, defaultdict
from math import sqrt
from typing import NamedTuple

from toolsift_queries.collapse.settings import PlanSettings

MAX_JOBS = 6
ALIKE = 0.35  # The cosine between two groups' tool counts from which they are one job.
MIN_JOB_SHARE = 0.05
MIN_TOOLS_A_RUN = 1.5  # With one tool a run, picking the job would be picking the tool.
MAX_KEPT_SHARE = 0.7  # Of the tools in use, what the average job may need if the split is to be worth a router.


class Opening(NamedTuple):
    """The runs that have the same labels and call the same tool first."""

    agent: str | None
    flow: str | None
    opener_id: str | None


class Job(NamedTuple):
    agent: str | None
    flow: str | None
    opener_id: str | None = None  # Of a job found by joint use: the tool that most of its runs begin with.

    @property
    def name(self) -> str:
        like = self.opener_id and f"like-{self.opener_id.replace('/', '.')}"
        return "/".join(filter(None, (self.agent, self.flow, like))) or "all"

    @property
    def basis(self) -> str:
        return "joint_use" if self.opener_id else "flow" if self.flow else "agent"


def name_jobs(profiles: dict[Opening, Counter[str]], settings: PlanSettings) -> dict[Opening, Job]:
    """`profiles` holds the runs of each opening that used each tool.

    Runs are sorted by their first tool and never by the later ones, which no router could know at the start.
    """
    jobs = {opening: Job(opening.agent, opening.flow) for opening in profiles}
    unlabelled: dict[str | None, dict[str, Counter[str]]] = defaultdict(dict)
    for (agent, flow, opener_id), profile in profiles.items():
        if flow is None and opener_id is not None:
            unlabelled[agent][opener_id] = profile
    for agent, by_opener in unlabelled.items():
        for openers in _split(by_opener, settings):
            jobs |= {Opening(agent, None, opener_id): Job(agent, None, openers[0]) for opener_id in openers}
    return jobs


class _Group:
    def __init__(self) -> None:
        self.openers: list[str] = []
        self.runs = 0
        self.profile: Counter[str] = Counter()
        self.squares = 0

    def take(self, openers: list[str], runs: int, profile: Counter[str]) -> None:
        self.openers += openers
        self.runs += runs
        self.squares += sum(count * (count + 2 * self.profile[tool_id]) for tool_id, count in profile.items())
        self.profile.update(profile)

    def likeness(self, profile: Counter[str]) -> float:
        shared = sum(count * self.profile[tool_id] for tool_id, count in profile.items())
        return shared and shared / sqrt(self.squares * sum(count**2 for count in profile.values()))


def _split(by_opener: dict[str, Counter[str]], settings: PlanSettings) -> list[list[str]]:
    """The opening tools of each job, or nothing where the runs do not fall into distinct jobs."""
    groups: list[_Group] = []
    for opener_id, profile in sorted(by_opener.items(), key=lambda each: (-each[1][each[0]], each[0])):
        nearest = max(groups, key=lambda group: group.likeness(profile), default=None)
        if nearest is None or (nearest.likeness(profile) < ALIKE and len(groups) < MAX_JOBS):
            groups.append(nearest := _Group())
        nearest.take([opener_id], profile[opener_id], profile)

    runs = sum(group.runs for group in groups)
    large = [group for group in groups if group.runs >= max(settings.min_conversations, MIN_JOB_SHARE * runs)]
    if len(large) < 2 or sum(group.profile.total() for group in groups) < MIN_TOOLS_A_RUN * runs:
        return []
    for small in (group for group in groups if group not in large):
        max(large, key=lambda group: group.likeness(small.profile)).take(small.openers, small.runs, small.profile)

    needed = [
        {tool_id for tool_id, count in group.profile.items() if count > (1 - settings.served_share) * group.runs}
        for group in large
    ]
    kept = sum(len(tools) * group.runs for tools, group in zip(needed, large, strict=True)) / runs
    return [group.openers for group in large] if kept <= MAX_KEPT_SHARE * len(set().union(*needed)) else []
