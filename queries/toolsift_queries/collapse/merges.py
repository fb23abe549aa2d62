"""Groups the tools that share a subject, a permission and a failure mode, and says why others stay apart."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from toolsift_ingest.wording import counted, listed
from toolsift_queries.collapse.likeness import Pair, pair_of
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import overlap

ALIKE = 0.55  # The mean score between two groups from which they are joined.
SUBJECT_WEIGHT = 0.6
SAME_VERB = 0.04  # Enough to split lists from gets where a subject has too many reads for one tool.
CONFUSED = 0.3
USED_TOGETHER = 0.15
MIN_CONFUSIONS = 2
MIN_TOGETHER_SHARE = 0.2  # Of the rarer tool's uses.


class Group(NamedTuple):
    tool_ids: list[str]
    reason: str


class Apart(NamedTuple):
    tool_id: str
    others: list[str]
    cause: str
    reason: str


class Merger:
    def __init__(self, survey: Survey, tool_ids: Collection[str]) -> None:
        self.survey, self.likeness = survey, survey.likeness
        self.traits = {tool_id: survey.traits[tool_id] for tool_id in tool_ids}
        self.score = cache(self._score)
        self.by_subject = self.likeness.pairs({key: _subject_keys(each) for key, each in self.traits.items()})
        self.by_subject |= {pair for pair in survey.confusions if self.traits.keys() >= set(pair)}

    def groups(self) -> list[Group]:
        free = {key for key in self.traits if self.survey.why_alone(key) is None}
        by_subject = self._cluster((pair for pair in self.by_subject if free.issuperset(pair)), self.score)
        free.difference_update(*by_subject)
        # What is left may still be one operation written out once for each kind of thing: `fetch_html`, `fetch_json`.
        shapes = {key: _shape_keys(self.traits[key]) for key in free}
        by_shape = self._cluster(self.likeness.pairs(shapes), cache(self._shape_score))
        return [Group(group, self._reason(group)) for group in by_subject + by_shape]

    def apart(self, groups: list[Group]) -> list[Apart]:
        """For each tool in no group, the tools most like it and what keeps it from them."""
        group_of = {tool_id: group.tool_ids for group in groups for tool_id in group.tool_ids}
        nearest: dict[str, tuple[float, str]] = {}
        for pair in sorted(self.by_subject):
            for tool_id, other in (pair, pair[::-1]):
                if tool_id not in group_of and (self.score(pair) >= ALIKE or self._is_confused(pair)):
                    is_like = self.traits[tool_id].is_read == self.traits[other].is_read
                    rank = self.score(pair) + is_like + (other in group_of) / 2
                    nearest[tool_id] = max(nearest.get(tool_id, (0, "")), (rank, other))
        pairs = {tool_id: other for tool_id, (_, other) in nearest.items()}
        # A confusion that no merge will cure is worth a row even for a tool that is in a group.
        for pair, _ in sorted(self.survey.confusions.items(), key=lambda each: each[::-1]):
            for one, other in (pair, pair[::-1]) if self._is_confused(pair) else ():
                if (
                    one in group_of
                    and other in self.survey.tools
                    and other not in group_of[one]
                    and pairs.get(other) != one
                ):
                    pairs[one] = other
        found = (
            self._explain(tool_id, other, group_of.get(other, [other])) for tool_id, other in sorted(pairs.items())
        )
        rows = {apart.tool_id: apart for apart in found if apart}
        # Two lone tools that keep each other apart for one cause need one row.
        return [
            apart
            for tool_id, apart in rows.items()
            if not any(
                other < tool_id
                and other in rows
                and (rows[other].others, rows[other].cause) == ([tool_id], apart.cause)
                for other in apart.others
            )
        ]

    def _explain(self, tool_id: str, other: str, others: list[str]) -> Apart | None:
        why = self.survey.why_alone(tool_id) or self.survey.why_apart(tool_id, other)
        if why is None and not self._fits([tool_id, *others]):
            why = "size", "One tool for them all would have too many actions or parameters."
        mixups = self.survey.confusions.get(pair_of(tool_id, other), 0)
        name = self.survey.tools[other].name
        advice = f" It and {name} were confused {counted(mixups, 'time')}: say in each when to use the other."
        return why and Apart(tool_id, others, why[0], why[1] + (advice if mixups else ""))

    def _cluster(self, pairs: Iterable[Pair], score: Callable[[Pair], float]) -> list[list[str]]:
        """Takes the most alike pairs first, and joins their groups where those are alike on average."""
        allowed = (pair for pair in pairs if self.survey.why_apart(*pair) is None and score(pair) >= ALIKE)
        group_of: dict[str, list[str]] = {}
        for one, other in sorted(allowed, key=lambda pair: (-score(pair), pair)):
            left, right = group_of.get(one, [one]), group_of.get(other, [other])
            if left is right or not self._fits(left + right):
                continue
            if sum(score(pair_of(*pair)) for pair in product(left, right)) >= ALIKE * len(left) * len(right):
                group_of |= dict.fromkeys(left + right, sorted(left + right))
        return [group for tool_id, group in sorted(group_of.items()) if tool_id == group[0]]

    def _fits(self, tool_ids: list[str]) -> bool:
        settings = self.survey.settings
        if len(tool_ids) > settings.max_actions:
            return False
        return len({name for key in tool_ids for name in self.survey.tools[key].parameters}) < settings.max_parameters

    def _score(self, pair: Pair) -> float:
        likeness, (one, other) = self.likeness, (self.traits[key] for key in pair)
        looks = (likeness.names(*pair) + likeness.parameters(*pair) + likeness.descriptions(*pair)) / 3
        subject = likeness.subject(*pair)
        return (
            SUBJECT_WEIGHT * subject
            + (1 - SUBJECT_WEIGHT) * looks
            + SAME_VERB * (one.verb == other.verb)
            + CONFUSED * self._is_confused(pair)
            + USED_TOGETHER * self._is_used_together(pair)
        )

    def _shape_score(self, pair: Pair) -> float:
        one, other = (self.traits[key].tool for key in pair)
        if set(one.required) != set(other.required):
            return 0
        same_parameters = overlap(frozenset(one.parameters), frozenset(other.parameters))
        return 0.5 * same_parameters + 0.5 * self.likeness.descriptions(*pair)

    def _is_confused(self, pair: Pair) -> bool:
        return self.survey.confusions.get(pair, 0) >= MIN_CONFUSIONS

    def _is_used_together(self, pair: Pair) -> bool:
        rarer = min(self.survey.history.use_counts[tool_id] for tool_id in pair)
        return self._in_a_row(pair) >= max(self.survey.settings.min_walks, MIN_TOGETHER_SHARE * rarer)

    def _in_a_row(self, pair: Pair) -> int:
        return self.survey.successions.get(pair, 0) + self.survey.successions.get(pair[::-1], 0)

    def _reason(self, tool_ids: list[str]) -> str:
        members = [self.traits[key] for key in tool_ids]
        subject = " ".join(subject_of(members))
        does = "read" if members[0].is_read else "change" if any(each.is_write for each in members) else "work on"
        parts = [f"They {does} one subject, {subject}" if subject else "They are one operation on different things"]
        if shared := [name for name in members[0].tool.parameters if all(name in m.tool.parameters for m in members)]:
            parts.append(f"all take {listed(shared, 4)}")
        pairs = list(combinations(tool_ids, 2))
        if mixups := sum(self.survey.confusions.get(pair, 0) for pair in pairs):
            parts.append(f"the model confused them {counted(mixups, 'time')}")
        if in_a_row := sum(map(self._in_a_row, pairs)):
            parts.append(f"one followed another {counted(in_a_row, 'time')}")
        is_unknown = any(not each.is_read and not each.is_write for each in members)
        return "; ".join(parts) + "." + (" Check that they need the same permission: not all say." * is_unknown)


def subject_of(members: list[Traits]) -> list[str]:
    """The nouns that most of the tools name or take the id of, in the order that a name has them."""
    counts = Counter(noun for each in members for noun in {*each.nouns, *each.identified})
    most = max(counts.values(), default=0)
    if most < 2 or 2 * most <= len(members):
        return []
    shared = {noun for noun, count in counts.items() if count == most}
    named = max(([noun for noun in each.nouns if noun in shared] for each in members), key=len)
    if not named:
        return sorted(shared)[:1]
    # `pull_number` identifies a pull request: a word that always follows belongs to the subject.
    nexts = {each.nouns[each.nouns.index(named[-1]) + 1 :][:1] for each in members if named[-1] in each.nouns}
    tail = nexts.pop() if len(nexts) == 1 else ()
    return named + [noun for noun in tail if counts[noun] > 1]


def _subject_keys(traits: Traits) -> list[Hashable]:
    things = {*traits.nouns, *traits.identified}
    # Reads and writes are blocked apart as well, or a busy subject's would crowd each other out.
    return [(traits.tool.server, thing, *side) for thing in things for side in ((), (traits.is_read,))]


def _shape_keys(traits: Traits) -> list[Hashable]:
    if not traits.verb and not traits.namespace:
        return []
    return [(traits.tool.server, traits.namespace, traits.verb, traits.is_read, frozenset(traits.tool.required))]
