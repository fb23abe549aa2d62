"""How alike two tools are, and which pairs are worth asking that of."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import log, sqrt

from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import stems, terms
from toolsift_queries.patterns.vocabulary import role_of

Pair = tuple[str, str]
Weights = dict[str, float]

# Among the many tools that share a common word, each is compared with this many, so the work grows linearly.
NEIGHBOURS = 12
DESCRIPTION_CHARACTERS = 300


class Likeness:
    """Cosines of names, parameters and descriptions, in which a rare word counts for more than a common one."""

    def __init__(self, traits: Mapping[str, Traits]) -> None:
        self.traits = traits
        self._names = _weigh({key: {*each.nouns, *each.namespace} for key, each in traits.items()})
        self._parameters = _weigh({key: set(_parameter_keys(each)) for key, each in traits.items()})
        self._descriptions = _weigh(
            {key: terms(each.tool.description[:DESCRIPTION_CHARACTERS]) for key, each in traits.items()}
        )

    def names(self, one: str, other: str) -> float:
        return _cosine(self._names[one], self._names[other])

    def parameters(self, one: str, other: str) -> float:
        return _cosine(self._parameters[one], self._parameters[other])

    def descriptions(self, one: str, other: str) -> float:
        return _cosine(self._descriptions[one], self._descriptions[other])

    def subject(self, one: str, other: str) -> float:
        """From 0 to 1, how surely the two act on the same thing."""
        first, second = self.traits[one], self.traits[other]
        leads = [each.nouns[0] if each.nouns else None for each in (first, second)]
        same_id = first.identified & second.identified
        if first.namespace and second.namespace and first.namespace != second.namespace:
            return 0
        if leads[0] is not None and leads[0] == leads[1]:
            is_sure = leads[0] in first.identified | second.identified or first.nouns == second.nouns
            return 1 if is_sure else 0.85
        if same_id or leads[0] in second.identified or leads[1] in first.identified:
            return 0.85
        if first.head is not None and first.head == second.head:
            # `get_bbc_news` and `get_cnn_news` are one operation; `draw_mind_map` and `draw_route_map` are not.
            return 0.8 if (first.verb, first.tool.required) == (second.verb, second.tool.required) else 0.55
        is_mentioned = leads[0] in self._descriptions[other] or leads[1] in self._descriptions[one]
        return 0.55 if is_mentioned or set(first.nouns) & set(second.nouns) else 0

    def pairs(self, keys_of: Mapping[str, Iterable[Hashable]]) -> set[Pair]:
        """Pairs of tools that share a key."""
        blocks = defaultdict(list)
        for tool_id in sorted(keys_of, key=lambda key: (self.traits[key].nouns, key)):
            for key in set(keys_of[tool_id]):
                blocks[key].append(tool_id)
        return {
            pair_of(one, other)
            for block in blocks.values()
            for place, one in enumerate(block, 1)
            for other in block[place : place + NEIGHBOURS]
        }


def pair_of(one: str, other: str) -> Pair:
    return (one, other) if one < other else (other, one)


def _parameter_keys(traits: Traits) -> Iterator[str]:
    """Paging says that a tool lists, not what it lists."""
    for name in traits.tool.parameters:
        if role_of(name, "parameters") != "paging":
            yield "_".join(stems(name)) or name


def _weigh(features: Mapping[str, Iterable[str]]) -> dict[str, Weights]:
    counts = Counter(feature for each in features.values() for feature in each)
    rarity = {feature: log(2 + len(features) / count) for feature, count in counts.items()}
    weighed = {}
    for key, each in features.items():
        ordered = sorted(each)  # Sums of floats depend on their order, and a set has none.
        length = sqrt(sum(rarity[feature] ** 2 for feature in ordered))
        weighed[key] = {feature: rarity[feature] / length for feature in ordered}
    return weighed


def _cosine(one: Weights, other: Weights) -> float:
    return sum(weight * other[feature] for feature, weight in one.items() if feature in other)
