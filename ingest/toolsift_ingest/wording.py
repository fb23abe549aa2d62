"""Phrases that messages share."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, or the first few and how many more."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else [*names]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
