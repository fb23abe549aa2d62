"""The plan as a waterfall, and the menu that it ends with."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.frames import frame_of
from toolsift_queries.collapse.settings import Style
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool, names_of
from toolsift_queries.planner.replay import Loss, Menus, Replay, Saving, count_lacking, tokens_per_request
from toolsift_queries.planner.steps import Step, draw_steps

if TYPE_CHECKING:
    import polars as pl

Catalog = list[dict[str, Any]]
FATES = {"delete": "deleted", "merge": "merged", "chain": "chained", "defer": "deferred"}


@dataclass(frozen=True)
class Plan:
    """`Store.planned` describes the fields."""

    steps: pl.DataFrame
    catalog: Catalog
    deferred: Catalog
    toolsets: dict[str, list[str]]
    mapping: pl.DataFrame
    help: dict[str, str]
    tokens_before: int
    tokens_after: int
    is_menu_assumed: bool

    def files(self) -> dict[str, str]:
        """The text of each file of an export, by name."""
        lines = {"catalog.jsonl": self.catalog, "deferred.jsonl": self.deferred}
        whole = {"toolsets.json": self.toolsets, "mapping.json": self.mapping.to_dicts(), "help.json": self.help}
        return {name: "".join(json.dumps(row) + "\n" for row in rows) for name, rows in lines.items()} | {
            name: json.dumps(value, indent=2) + "\n" for name, value in whole.items()
        }

    def write(self, folder: Path) -> list[Path]:
        files = {folder / name: text for name, text in self.files().items()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for path, text in files.items():
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise ToolsiftError(f"{folder}: cannot be written ({error.strerror}). Choose another folder.") from error
        return list(files)

    def sentence(self) -> str:
        if not self.tokens_before:
            return (
                "No tool definitions are known, so there is no menu to shrink. Load a catalog with `toolsift ingest`."
            )
        text = f"{self.tokens_before:,} definition tokens a request"
        if is_chosen := self.steps["is_chosen"].any():
            change = 1 - self.tokens_after / self.tokens_before
            text += f" become {self.tokens_after:,} ({abs(change):.0%} {'fewer' if change >= 0 else 'more'})."
        else:
            text += f", and no step {'is chosen' if len(self.steps) else 'that the evidence supports'}."
        if self.is_menu_assumed:
            return f"{text} No request shows its menu, so this takes the whole catalog as sent."
        return f"{text} {self._replayed()}" if is_chosen else text

    def _replayed(self) -> str:
        tokens, usd, trips, lacking = self.steps.select(_REPLAYED).sum().row(0)
        effects = [f"{'saves' if tokens >= 0 else 'adds'} {counted(abs(tokens), 'token')}"]
        if usd:
            caveat = " (some requests have no price)" if self.steps["is_cost_partial"].any() else ""
            verb = "" if (usd > 0) == (tokens >= 0) else "saves " if usd > 0 else "costs "
            effects.append(f"{verb}${abs(usd):,.2f}{caveat}")
        rounds = f", with {abs(trips):,} {'fewer' if trips > 0 else 'more'} round trips" if trips else ""
        return (
            f"Replayed on the history, that {' and '.join(effects)}{rounds}; "
            f"{counted(lacking, 'conversation')} would have lacked a tool."
        )


_REPLAYED = ("replayed_tokens_saved", "replayed_saved_usd", "round_trips_saved", "conversations_lacking")


def make_plan(survey: Survey, style: Style, skip: Collection[str]) -> Plan:
    steps = draw_steps(survey, style, skip)
    today = Menus(survey.history.today)
    rows = _waterfall(steps, today, survey)
    chosen = [step for step in steps if step.is_chosen]

    resident, deferred = dict(survey.tools), []
    for step in (step for step in chosen if step.kind != "scope"):
        for tool in step.change.removed:
            del resident[tool.tool_id]
        resident |= {tool.tool_id: tool for tool in step.change.added}
        deferred += step.change.removed if step.kind == "defer" else []
    menus: dict[str, set[str]] = defaultdict(set)
    for load in today.loads:
        menus[load.job.name].update(load.sizes)
    drafts = [step.candidate.draft for step in chosen if step.candidate]
    return Plan(
        frame_of(rows, "plan"),
        _by_server(resident.values()),
        _by_server(deferred),
        {
            name: _distinct_names([resident[key] for key in sorted(keys)])
            for name, keys in sorted(menus.items())
            if keys
        },
        frame_of(_mapping(chosen, survey), "mapping"),
        {draft.tool.name: draft.help for draft in drafts if draft.help},
        tokens_per_request(survey.history.today),
        tokens_per_request(today.loads),
        is_menu_assumed=not survey.history.can_replay,
    )


def _waterfall(steps: list[Step], today: Menus, survey: Survey) -> list[dict[str, Any]]:
    history = survey.history
    replay = Replay(history.past)
    lacking = count_lacking(survey, [step.loss if step.is_chosen else Loss() for step in steps], is_once=True)
    requests = sum(load.requests for load in today.loads)
    total = sum(load.requests * sum(load.sizes.values()) for load in today.loads)
    rows = []
    for step, missed in zip(steps, lacking, strict=True):
        change, before, saving, summary = step.change, round(total / requests), Saving(), step.summary
        if step.is_chosen:
            shrunk = today.apply(change)
            total -= sum(load.requests * tokens for load, tokens in shrunk)
            saving = replay.apply(change)
            if step.kind == "defer" and any(tokens < change.removed[0].tokens(load.family) for load, tokens in shrunk):
                summary += f" This step also pays for {' and '.join(names_of(change.added))}."
        row = {
            "step_id": step.step_id,
            "kind": step.kind,
            "is_chosen": step.is_chosen,
            "is_decided": step.is_decided,
            "summary": summary,
            "tools": names_of(step.candidate.tools if step.candidate else change.removed),
            "tool_ids": [tool.tool_id for tool in (step.candidate.tools if step.candidate else change.removed)],
            "new_tool": step.candidate and step.candidate.draft.tool.name,
            "tokens_before": before,
            "tokens_after": round(total / requests),
            "tokens_saved": before - round(total / requests),
        }
        if history.can_replay:
            row |= {
                "replayed_tokens_saved": round(saving.tokens),
                "replayed_saved_usd": saving.usd if saving.is_priced else None,
                "is_cost_partial": saving.is_partial,
            }
        if history.can_replay or history.uses:
            trips = sum(change.round_trips_saved.values()) if step.is_chosen else 0
            row |= {"round_trips_saved": trips, "conversations_lacking": missed}
        rows.append(row)
    return rows


def _mapping(chosen: list[Step], survey: Survey) -> list[dict[str, Any]]:
    rows = {
        key: tool.labels() | {"fate": "kept", "new_tool": tool.name, "is_deferred": False}
        for key, tool in survey.tools.items()
    }
    becomes = {key: [key] for key in rows}  # The old tools that each present one stands for.
    for step in (step for step in chosen if step.kind != "scope"):
        sources = [key for tool in step.change.removed for key in becomes.pop(tool.tool_id)]
        for key in sources:
            fate = rows[key]["fate"]
            rows[key] |= {"fate": FATES[step.kind], "step_id": step.step_id} if fate == "kept" else {}
            if step.candidate:
                draft = step.candidate.draft
                rows[key] |= {"new_tool": draft.tool.name, "selector": draft.selector, "action": draft.actions.get(key)}
            else:
                rows[key] |= {"is_deferred": True} if step.kind == "defer" else {"new_tool": None}
        if step.candidate:
            becomes[step.candidate.draft.tool.tool_id] = sources
    return list(rows.values())


def _by_server(tools: Iterable[Tool]) -> Catalog:
    servers = defaultdict(list)
    for tool in sorted(tools, key=lambda tool: (tool.server or "", tool.name)):
        servers[tool.server].append(tool.as_mcp())
    return [({"server": server} if server else {}) | {"tools": listed} for server, listed in servers.items()]


def _distinct_names(tools: list[Tool]) -> list[str]:
    """Tools of one name on two servers are told apart as `server/name`."""
    names = defaultdict(list)
    for tool in tools:
        names[tool.name].append(tool.tool_id)
    return sorted(key for name, keys in names.items() for key in (keys if len(keys) > 1 else [name]))
