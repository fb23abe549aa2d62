"""Tells which tools matter on the rare day when they are called, so that no count of calls can condemn them."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal

from toolsift_ingest.effects import effect_of, is_recovery

Consequence = Literal["pinned", "recovery", "destructive"]


def consequence_of(name: str, description: str | None, annotations: Mapping[str, Any] | None) -> Consequence | None:
    if is_recovery(name, annotations, description=description):
        return "recovery"
    return "destructive" if effect_of(name, annotations, description=description) == "destroy" else None


def is_pinned(spellings: Iterable[str], pinned: Iterable[str]) -> bool:
    """Whether any of a tool's names fits one of `[unused] pinned`."""
    return any(fnmatchcase(name.lower(), pin.lower()) for name in spellings for pin in pinned)
