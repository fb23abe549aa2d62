"""Shrinking the menu: merges, chains, the long tail, toolsets, the plan that combines them, and lint."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from toolsift.api.findings import FindingsApi
from toolsift.api.usage import UsageApi
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl

Style = Literal["action", "type"]


@dataclass(frozen=True)
class Plan:
    steps: pl.DataFrame
    catalog: list[dict[str, Any]]
    deferred: list[dict[str, Any]]
    toolsets: dict[str, list[str]]
    mapping: pl.DataFrame


def _empty(columns: str) -> pl.DataFrame:
    import polars as pl

    kinds = {"s": pl.String, "l": pl.List(pl.String), "i": pl.Int64, "f": pl.Float64, "b": pl.Boolean}
    return pl.DataFrame(schema={name[:-2]: kinds[name[-1]] for name in columns.split()})


class CollapseApi(UsageApi, FindingsApi):
    def collapse(self, *, style: Style = "action", **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per group of tools that could be one tool, the best first.

        Columns: kind (`merge` or `chain`), name (of the drafted tool), tools (names; a chain's are in order),
        tool_ids, server, reason, calls, tokens_before, tokens_after, tokens_saved (definition tokens a request; NULL
        where definitions were not recorded), definition (the draft, as MCP JSON), help (the `type` style's help text),
        gives_up, step_id (in `plan`, or NULL). Chains also have walks, follow_share (of the first tool's uses that go
        the whole way), carried (for each link, the argument taken from an earlier result, or "") and round_trips_saved.
        """
        return _empty(
            "kind:s name:s tools:l tool_ids:l server:s reason:s calls:i tokens_before:i tokens_after:i tokens_saved:i "
            "walks:i follow_share:f carried:l round_trips_saved:i definition:s help:s gives_up:s step_id:s"
        )

    def kept_apart(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool that resembles others, or follows one, and should still stay on its own.

        Columns: tool, tool_id, server, apart_from (names), cause (`destructive`, `approval`, `permission`,
        `failure_mode`, `server`, `agents`, `already_merged`, `size`, `decision`), reason.
        """
        return _empty("tool:s tool_id:s server:s apart_from:l cause:s reason:s")

    def breadth(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool that already holds several actions.

        Columns: tool, tool_id, server, selector (the argument that picks the action), actions, unused_actions (NULL
        with no recorded action), calls, parameters (a count), definition_tokens, is_too_broad, advice.
        """
        return _empty(
            "tool:s tool_id:s server:s selector:s actions:l unused_actions:l calls:i parameters:i definition_tokens:i "
            "is_too_broad:b advice:s"
        )

    def long_tail(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool on today's menu: is it cheaper resident, or behind discovery? Those to defer come first.

        Columns: tool, tool_id, server, verdict (`defer` or `resident`), reason, conversations, use_share (of those
        that were offered it), break_even_share, definition_tokens, resident_tokens and discovery_tokens (what each
        way costs over the history). `discovery_tools` drafts the tools that serve the tail.
        """
        return _empty(
            "tool:s tool_id:s server:s verdict:s reason:s conversations:i use_share:f break_even_share:f "
            "definition_tokens:i resident_tokens:i discovery_tokens:i"
        )

    def discovery_tools(self, **filters: Unpack[Filters]) -> list[dict[str, Any]]:
        """MCP definitions of the tools that would serve `long_tail`. Empty if nothing is worth deferring."""
        return []

    def toolsets(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per job that could have a menu of its own, made of today's tools.

        Columns: toolset, basis (`agent`, `flow` or `joint_use`), agent, flow, tools, left_out, tokens_before,
        tokens_after (a request), conversations, served_share (of them, those that needed nothing left out).
        """
        return _empty(
            "toolset:s basis:s agent:s flow:s tools:l left_out:l tokens_before:i tokens_after:i conversations:i "
            "served_share:f"
        )

    def plan(self, *, skip: Collection[str] = (), style: Style = "action", **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per step, in the order delete, merge, chain, defer, scope. Each starts where the last one ended.

        `skip` holds step ids, or kinds. A skipped step keeps its row, saves nothing, and later steps are recomputed.

        Columns: step_id (such as `delete:jira/get_watchers`), kind, is_chosen, is_decided (a person asked for it),
        summary, tools (those it takes off a menu), tool_ids, new_tool, tokens_before, tokens_after, tokens_saved
        (definition tokens a request, on today's menus), and from the replay on history, NULL with no requests:
        replayed_tokens_saved, replayed_saved_usd (NULL with no price), is_cost_partial, round_trips_saved (negative
        where added), conversations_lacking (each counted at the first step that takes a tool it used).
        """
        return self.planned(skip=skip, style=style, **filters).steps

    def planned(self, *, skip: Collection[str] = (), style: Style = "action", **filters: Unpack[Filters]) -> Plan:
        """The plan and the menu that it ends with.

        - `steps`: as `plan` gives them.
        - `catalog`: the resident tools, as one `{"server": ..., "tools": [MCP definitions]}` per server.
        - `deferred`: the tools behind discovery, in the same shape.
        - `toolsets`: the names of the tools in each job's menu.
        - `mapping`: one row per tool of today's menu: tool, tool_id, server, fate (`kept`, `deleted`, `merged`,
          `chained` or `deferred`), new_tool (what the model calls now; NULL if deleted), selector and action (a merged
          call is `{selector: action, **arguments}`), is_deferred (new_tool is reached through discovery), step_id.
        """
        steps = _empty(
            "step_id:s kind:s is_chosen:b is_decided:b summary:s tools:l tool_ids:l new_tool:s tokens_before:i "
            "tokens_after:i tokens_saved:i replayed_tokens_saved:i replayed_saved_usd:f is_cost_partial:b "
            "round_trips_saved:i conversations_lacking:i"
        )
        mapping = _empty("tool:s tool_id:s server:s fate:s new_tool:s selector:s action:s is_deferred:b step_id:s")
        return Plan(steps, [], [], {}, mapping)

    def export_plan(
        self,
        folder: str | PathLike[str],
        *,
        skip: Collection[str] = (),
        style: Style = "action",
        **filters: Unpack[Filters],
    ) -> list[Path]:
        """Write catalog.jsonl (which `ingest` reads), deferred.jsonl, toolsets.json and mapping.json.

        `planned(...).files()` gives the same as a dict of file name and text.
        """
        return []

    def lint(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per flaw of a tool's definition, errors or results, ranked by the harm seen in traces.

        Columns: rule, severity (`error`, `warning` or `note`), tool (NULL for the menu as a whole), tool_id, server,
        parameter, evidence, fix, findings (the mistakes in traces that this flaw can explain), calls.
        """
        return _empty("rule:s severity:s tool:s tool_id:s server:s parameter:s evidence:s fix:s findings:i calls:i")
