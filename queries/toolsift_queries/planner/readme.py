"""The README of an export: what each file is, and which saving it brings."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolsift_queries.planner.plan import Plan


def readme(plan: Plan) -> str:
    saved = dict.fromkeys(("delete", "merge", "chain", "defer", "scope"), 0)
    for kind, tokens in plan.steps.select("kind", "tokens_saved").rows():
        saved[kind] += tokens
    return Path(__file__).with_suffix(".md").read_text(encoding="utf-8").format(sentence=plan.sentence(), **saved)
