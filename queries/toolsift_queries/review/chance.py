"""Tells a change from noise. The unit is the conversation, since mistakes inside one are not independent."""

from collections.abc import Sequence
from math import exp, hypot, lgamma, sqrt
from typing import NamedTuple

FALSE_DISCOVERY_RATE = 0.05
Z_95 = 1.96


class Share(NamedTuple):
    hurt: int
    total: int

    @property
    def rate(self) -> float:
        return self.hurt / self.total if self.total else 0.0

    def __str__(self) -> str:
        return f"{self.hurt:,} of {self.total:,}"


def p_value(before: Share, after: Share) -> float:
    """Fisher's exact test, two-sided: twice the chance of a gap this wide in this direction, were nothing different."""
    if not before.total or not after.total:
        return 1.0
    low, high = sorted((before, after), key=lambda share: share.rate)
    hurt = low.hurt + high.hurt
    all_ways = _log_choose(low.total + high.total, hurt)
    tail = 0.0
    for count in range(high.hurt, min(hurt, high.total) + 1):
        term = exp(_log_choose(high.total, count) + _log_choose(low.total, hurt - count) - all_ways)
        tail += term
        if term <= tail * 1e-12:
            break
    return min(1.0, 2 * tail)


def threshold(p_values: Sequence[float]) -> float:
    """The largest p-value that counts as a change when all these are tested at once (Benjamini and Hochberg)."""
    limits = (FALSE_DISCOVERY_RATE * rank / len(p_values) for rank in range(1, len(p_values) + 1))
    passed = [limit for value, limit in zip(sorted(p_values), limits, strict=True) if value <= limit]
    return max(passed, default=0.0)


def gap_interval(one: Share, other: Share) -> tuple[float, float]:
    """The 95% interval of one rate less the other (Newcombe's, from Wilson's for each), which suits small counts."""
    (low, high), (other_low, other_high), gap = _wilson(one), _wilson(other), one.rate - other.rate
    return gap - hypot(one.rate - low, other_high - other.rate), gap + hypot(high - one.rate, other.rate - other_low)


def _wilson(share: Share) -> tuple[float, float]:
    """With the continuity correction, without which one failure in one would read as clearly worse than the rest."""

    def bound(side: int) -> float:
        count = share.hurt + side / 2
        spread = Z_95 * sqrt(count * (1 - count / share.total) + Z_95**2 / 4)
        return (count + Z_95**2 / 2 + side * spread) / (share.total + Z_95**2)

    return bound(-1) if share.hurt else 0.0, bound(1) if share.hurt < share.total else 1.0


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
