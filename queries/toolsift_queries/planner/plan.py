"""The plan as a waterfall, and the menu that it ends with."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.wording import counted, listed
from toolsift_queries.collapse.rows import StepRow
from toolsift_queries.collapse.settings import Style
from toolsift_queries.collapse.survey import Survey
from toolsift_queries.collapse.tool import Tool, names_of
from toolsift_queries.frames import frame_of
from toolsift_queries.planner.export import Export, Routes, read_export
from toolsift_queries.planner.pricing import Bills, Loss, Menus, Saving, count_lacking, tokens_per_request
from toolsift_queries.planner.readme import readme
from toolsift_queries.planner.router import Chain, Discovery, Fate
from toolsift_queries.planner.steps import Step, draw_steps

if TYPE_CHECKING:
    import polars as pl

    from toolsift_queries.planner.clients import Client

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
    original: Catalog
    routes: Routes

    def files(self) -> dict[str, str]:
        """The text of each file of an export, by name."""
        lines = {"catalog.jsonl": self.catalog, "deferred.jsonl": self.deferred, "original.jsonl": self.original}
        whole = {
            "toolsets.json": self.toolsets,
            "mapping.json": self.mapping.to_dicts(),
            "help.json": self.help,
            "routes.json": msgspec.to_builtins(self.routes),
        }
        files = {name: "".join(json.dumps(row) + "\n" for row in rows) for name, rows in lines.items()}
        files |= {name: json.dumps(value, indent=2) + "\n" for name, value in whole.items()}
        return files | {"README.md": readme(self)}

    def client_settings(
        self, client: Client, folder: str | PathLike[str] | None = None, mcp_config: str | PathLike[str] | None = None
    ) -> str:
        """The settings that turn deleted tools off in `claude-code` or `codex`, and put the proxy before `folder`."""
        from toolsift_ingest.live.configuration import Configuration
        from toolsift_queries.planner.clients import client_settings

        configured = Configuration(mcp_config).entries if mcp_config else {}
        return client_settings(
            Export(self.files()), client, str(Path(folder).absolute()) if folder else "PLAN_FOLDER", configured
        )

    def write(self, folder: Path) -> list[Path]:
        self._check_overwriting(folder)
        files = {folder / name: text for name, text in self.files().items()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for path, text in files.items():
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise ToolsiftError(f"{folder}: cannot be written ({error.strerror}). Choose another folder.") from error
        return list(files)

    def _check_overwriting(self, folder: Path) -> None:
        """A plan that was made from a proxy's menu knows nothing of the tools that the proxy hides."""
        try:
            earlier = read_export(folder).fates
        except ToolsiftError:
            return
        servers, known = set(self.mapping["server"]), set(self.mapping["tool_id"])
        hidden = [f.tool for f in earlier if f.fate != "kept" and f.server in servers and f.tool_id not in known]
        if hidden:
            raise ToolsiftError(
                f"{folder} holds a plan that hides {listed(hidden)}. This plan does not know of them, so a proxy would "
                "offer them again. Export to another folder and put its proxy before the first, or delete this one."
            )

    def sentence(self) -> str:
        is_defined = any("description" in tool for listing in self.original for tool in listing["tools"])
        if not self.tokens_before and is_defined:
            return "No request is known to carry these tools' definitions, so a smaller menu would save nothing."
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
            f"Over the history, that {' and '.join(effects)}{rounds}; "
            f"{counted(lacking, 'conversation')} would have lacked a tool."
        )


_REPLAYED = ("replayed_tokens_saved", "replayed_saved_usd", "round_trips_saved", "conversations_lacking")


def make_plan(survey: Survey, style: Style, skip: Collection[str], masking: MaskingSettings) -> Plan:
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
    chains = [Chain(draft.tool.name, draft.steps, draft.tool.server) for draft in drafts if draft.steps]
    pairs = (step.change.added for step in chosen if step.kind == "defer" and len(step.change.added) == 2)
    discovery = {find.server: Discovery(find.name, invoke.name, find.server) for find, invoke in pairs}
    before = tokens_per_request(survey.history.today)
    return Plan(
        frame_of(StepRow, rows),
        _by_server(resident.values()),
        _by_server(deferred),
        {
            name: _distinct_names([resident[key] for key in sorted(keys)])
            for name, keys in sorted(menus.items())
            if keys
        },
        frame_of(Fate, _mapping(chosen, survey)),
        {draft.tool.name: draft.help for draft in drafts if draft.help},
        before,
        before - sum(row.tokens_saved for row in rows),
        is_menu_assumed=not survey.history.can_replay,
        original=_by_server(survey.tools.values()),
        routes=Routes(chains, list(discovery.values()), masking),
    )


def _waterfall(steps: list[Step], today: Menus, survey: Survey) -> list[StepRow]:
    history = survey.history
    bills = Bills(history.past)
    lacking = count_lacking(survey, [step.loss if step.is_chosen else Loss() for step in steps], is_once=True)
    requests, tokens = sum(load.requests for load in today.loads), tokens_per_request(today.loads)
    rows = []
    for step, missed in zip(steps, lacking, strict=True):
        change, saved, saving = step.change, 0, Saving()
        if step.is_chosen:
            saved = round(sum(load.requests * shrunk for load, shrunk in today.apply(change)) / requests)
            saving = bills.apply(change)
        tools = step.candidate.tools if step.candidate else change.removed
        row = StepRow(
            step.step_id,
            step.kind,
            step.is_chosen,
            step.is_decided,
            step.summary,
            names_of(tools),
            [tool.tool_id for tool in tools],
            step.candidate.draft.tool.name if step.candidate else None,
            tokens_before=tokens,
            tokens_after=max(0, tokens - saved),
            tokens_saved=min(saved, tokens),
        )
        tokens = row.tokens_after
        if history.can_replay:
            row.replayed_tokens_saved, row.is_cost_partial = round(saving.tokens), saving.is_partial
            row.replayed_saved_usd = saving.usd if saving.is_priced else None
        if history.can_replay or history.uses:
            row.round_trips_saved = sum(change.round_trips_saved.values()) if step.is_chosen else 0
            row.conversations_lacking = missed
        rows.append(row)
    return rows


def _mapping(chosen: list[Step], survey: Survey) -> list[Fate]:
    jobs = defaultdict(set)
    for load in survey.history.today:
        for tool_id in load.sizes:
            jobs[tool_id].add(load.job.name)
    fates = {
        key: Fate(*tool.labels, "kept", tool.name, toolsets=sorted(jobs[key]), calls=survey.history.calls[key])
        for key, tool in survey.tools.items()
    }
    becomes = {key: [key] for key in fates}  # The old tools that each present one stands for.
    for step in (step for step in chosen if step.kind != "scope"):
        sources = [key for tool in step.change.removed for key in becomes.pop(tool.tool_id)]
        for fate in (fates[key] for key in sources):
            if fate.fate == "kept":
                fate.fate, fate.step_id = FATES[step.kind], step.step_id
            if step.candidate:
                draft = step.candidate.draft
                fate.new_tool, fate.selector, fate.action = (
                    draft.tool.name,
                    draft.selector,
                    draft.actions.get(fate.tool_id),
                )
            elif step.kind == "defer":
                fate.is_deferred = True
            else:
                fate.new_tool = None
        if step.candidate:
            becomes[step.candidate.draft.tool.tool_id] = sources
    return list(fates.values())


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
