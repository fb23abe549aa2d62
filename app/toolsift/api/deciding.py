"""The deletion decision: a queue of candidates, the record of what people chose, and what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, Unpack, cast, get_args

from msgspec import Struct

from toolsift.api.base import in_snapshot
from toolsift.api.collapse import CollapseApi
from toolsift.api.spend import SpendApi
from toolsift.decisions import Choice, Decision, append_decisions, in_force, read_decisions
from toolsift.follow_up import Outcome, follow_up, later_calls
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.words import joined
from toolsift_queries.frames import frame_of, in_zone
from toolsift_queries.review.changes import Change, Event, changes_of, read_events, removals
from toolsift_queries.review.wording import times
from toolsift_queries.window import LABELS, Filters, zone_named

if TYPE_CHECKING:
    import polars as pl

LOOK_AGAIN_AFTER = {"keep": timedelta(days=90)}
DEFAULT_LOOK_AGAIN_AFTER = timedelta(days=30)
PROPOSALS = {"delete": "delete", "merge": "merge", "chain": "merge", "defer": "defer"}  # By kind of plan step.


class Candidate(Struct, frozen=True):
    tool_ids: list[str]
    proposal: str
    evidence: str
    tokens_saved: int | None = None
    into: str | None = None
    is_due: bool = False


def without_window(filters: Filters) -> Filters:
    return cast("Filters", {name: value for name, value in filters.items() if name in (*LABELS, "timezone")})


class DecidingApi(CollapseApi, SpendApi):
    @in_snapshot
    def changes(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per change to the menus, definitions, models or service versions, oldest first.

        Columns: changed_at (the first request that shows it), kind (`server_added`, `server_removed`, `tool_added`,
        `tool_removed`, `tool_reworded`, `model` or `service_version`), summary, detail, agents, server, tool_ids.
        """
        window = self.coverage(**filters)
        changes = changes_of(self._events(filters))
        start, end = window.since or datetime.min, window.until or datetime.max
        return frame_of(Change, (change for change in changes if start <= change.changed_at < end), window.timezone)

    @in_snapshot
    def decision_queue(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per choice that waits for a person. A decided tool comes back on its date to look again.

        Columns: tool_ids (several for a merge), proposal (`delete`, `keep`, `merge` or `defer`), evidence,
        tokens_saved (definition tokens a request, if the proposal is taken), into (a merge's new tool), is_due.
        """
        return frame_of(Candidate, self._candidates(filters))

    def decide(
        self,
        tools: str | Sequence[str],
        choice: str,
        reason: str,
        *,
        review_on: str | date | None = None,
        into: str | None = None,
        by: str | None = None,
        **filters: Unpack[Filters],
    ) -> list[Decision]:
        """Record one choice (`delete`, `keep`, `merge` or `defer`) for some tools, by name or `tool_id`.

        `review_on` is a date or a span such as `30d`; by default 90 days on for `keep`, and 30 for the others.
        `into` names the tool that takes over after a merge. Nothing but the decisions file is changed.
        """
        if choice not in get_args(Choice):
            raise ToolsiftError(f"{choice!r} is not a decision. Choose from {', '.join(get_args(Choice))}.")
        if not reason.strip():
            raise ToolsiftError("A decision needs a reason, for whoever reads it later.")
        if into and choice != "merge":
            raise ToolsiftError("Only a merge goes into another tool. Leave out --into, or choose merge.")
        known = self._tool_ids()
        tool_ids = list(dict.fromkeys(_resolve(name, known) for name in ([tools] if isinstance(tools, str) else tools)))
        if not tool_ids:
            raise ToolsiftError("Name at least one tool to decide about.")
        today = self._today(filters)
        again = _look_again(review_on, today) or today + LOOK_AGAIN_AFTER.get(choice, DEFAULT_LOOK_AGAIN_AFTER)
        predicted, drafted = self._predict(tool_ids, choice, filters)
        if choice == "merge" and not (into := into or drafted):
            raise ToolsiftError("Name the tool that takes over after this merge, with --into.")
        # A tool that takes over stays on the menu, so the whole saving is put down to the others.
        if (
            predicted
            and into
            and (heir := next((tool for tool in predicted if into in (tool, tool.partition("/")[2])), None))
        ):
            rest = predicted.pop(heir)
            predicted = {tool_id: round(tokens + rest / len(predicted)) for tool_id, tokens in predicted.items()}
        decisions = [
            Decision(tool_id, cast("Choice", choice), reason.strip(), today, again, into, by, predicted.get(tool_id))
            for tool_id in tool_ids
        ]
        append_decisions(self.decisions_path, decisions)
        return decisions

    @in_snapshot
    def decisions(self, *, timezone: str | None = None) -> pl.DataFrame:
        """One row per decision in force and what came of it, over all agents. Those that need attention come first.

        Columns: tool_id, choice, status (`pending`, `partly done`, `done`, `kept` or `unknown`), note (a sentence),
        warning, predicted_tokens and realised_tokens (a request), removed_at, requests_since, saved_tokens and
        saved_usd (over those requests), calls_since (the removal, or else the decision), conversation_id (of the last
        such call), reason, decided_on, review_on, is_due, into, by.
        """
        return self._outcomes(timezone, None)

    def _outcomes(self, timezone: str | None, events: Sequence[Event] | None) -> pl.DataFrame:
        """`events` are those of the whole store, if they have been read already."""
        zone = zone_named(timezone or self.settings.timezone)
        outcomes = []
        if decisions := read_decisions(self.decisions_path):
            latest = in_force(decisions, self._tool_ids())
            unmatched = {one.tool: one for one in decisions if not any(map(one.is_about, latest))}
            events = self._events({}) if events is None else events
            with self._reading() as connection:
                outcomes = follow_up(connection, events, latest, unmatched, zone, self._today({"timezone": zone.key}))
        return frame_of(Outcome, outcomes, zone.key)

    @in_snapshot
    def removed_calls(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool that an agent called after it had left that agent's menu, with a decision or without.

        Columns: tool_id, since (when it left), calls, conversations, last_call_at, conversation_id, warning.
        """
        return self._removed_calls(removals(self._events(filters)), filters)

    def _removed_calls(self, removed: Mapping[tuple[str | None, str], datetime], filters: Filters) -> pl.DataFrame:
        import polars as pl

        with self._reading(**filters) as connection:
            calls = in_zone(later_calls(connection, removed), self._zone(filters))
        warnings = [
            f"{row['tool_id']} left the menu on {row['since']:%Y-%m-%d} and was still called "
            f"{times(row['calls'])}, last on {row['last_call_at']:%Y-%m-%d} in {row['conversation_id']}. "
            "Look for its name in prompts, examples and other tools' descriptions."
            for row in calls.iter_rows(named=True)
        ]
        return calls.with_columns(warning=pl.Series(warnings, dtype=pl.String))

    def _candidates(self, filters: Filters) -> list[Candidate]:
        today = self._today(filters)
        decided = in_force(read_decisions(self.decisions_path), self._tool_ids())
        candidates = [
            Candidate([tool_id], one.choice, _due(one), one.predicted_tokens, one.into, is_due=True)
            for tool_id, one in decided.items()
            if one.review_on and one.review_on <= today
        ]
        steps = [
            step
            for step in self.plan(**filters).iter_rows(named=True)
            if step["kind"] in PROPOSALS and not decided.keys() >= set(step["tool_ids"])
        ]
        kinds = {PROPOSALS[step["kind"]] for step in steps}
        unused = {row["tool_id"]: row for row in self.unused(**filters).to_dicts()} if "delete" in kinds else {}
        reasons = dict(self.collapse(**filters).select("step_id", "reason").rows()) if "merge" in kinds else {}
        for step in steps:
            tool_ids, proposal, evidence, into = step["tool_ids"], PROPOSALS[step["kind"]], step["summary"], None
            if proposal == "merge":
                evidence, into = reasons.get(step["step_id"], evidence), step["new_tool"]
            elif proposal == "delete" and tool_ids[0] in unused:
                evidence = _no_calls(unused[tool_ids[0]])
            candidates.append(Candidate(tool_ids, proposal, evidence, step["tokens_saved"], into))
        candidates += [
            Candidate([row["tool_id"]], "keep", _rare(row))
            for row in self.consequential(**filters).iter_rows(named=True)
            if row["tool_id"] not in decided and row["consequence"] != "pinned"
        ]
        return candidates

    def _predict(self, tool_ids: Sequence[str], choice: str, filters: Filters) -> tuple[dict[str, int], str | None]:
        """The tokens that each tool should save in a request, and the name that the plan gives their merger."""
        if choice == "keep":
            return {}, None
        sizes = {
            row["tool_id"]: (row["definition_tokens"] or 0) / row["offers"]
            if row["offers"]
            else row["tokens_per_request"]
            for row in self.spend(**filters).iter_rows(named=True)
        }
        sizes = {tool_id: size for tool_id, size in sizes.items() if size}
        steps = [] if choice == "delete" else self.plan(**filters).to_dicts()
        steps = [
            step for step in steps if PROPOSALS.get(step["kind"]) == choice and set(step["tool_ids"]) <= {*tool_ids}
        ]
        planned = {tool_id for step in steps for tool_id in step["tool_ids"]}
        if choice == "merge" and (len(steps) != 1 or planned != {*tool_ids}):
            return {}, None
        drafted = steps[0]["new_tool"] if choice == "merge" else None
        if not planned <= sizes.keys() or any(step["tokens_saved"] is None for step in steps):
            return {}, drafted
        # What replaces the tools, be it one merged tool or the discovery tools, is shared among them by size.
        part = sum(step["tokens_saved"] for step in steps) / sum(map(sizes.__getitem__, planned)) if steps else 1
        return {tool_id: round(sizes[tool_id] * part) for tool_id in tool_ids if tool_id in sizes}, drafted

    def _events(self, filters: Filters) -> list[Event]:
        with self._reading(**without_window(filters)) as connection:
            return read_events(connection)

    def _tool_ids(self) -> list[str]:
        return self._frame("review/tool_ids", {})["tool_id"].to_list()

    def _zone(self, filters: Filters) -> str:
        return zone_named(filters.get("timezone") or self.settings.timezone).key

    def _today(self, filters: Filters) -> date:
        return datetime.now(zone_named(self._zone(filters))).date()


def _resolve(name: str, tool_ids: Sequence[str]) -> str:
    matches = [name] if name in tool_ids else [tool_id for tool_id in tool_ids if tool_id.partition("/")[2] == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ToolsiftError(f"Several servers have a tool called {name}. Name one of {joined(matches)}.")
    from rapidfuzz import process

    close = [match for match, *_ in process.extract(name, tool_ids, limit=3, score_cutoff=75)]
    hint = f"The closest are {joined(close)}." if close else "`toolsift tools` and `toolsift unused` list them."
    raise ToolsiftError(f"No tool is called {name!r}. {hint}")


def _look_again(value: str | date | None, today: date) -> date | None:
    if not value:
        return None
    try:
        if isinstance(value, str):
            text = value.strip().lower()
            days = {"d": 1, "w": 7}.get(text[-1:])
            value = today + timedelta(days=int(text[:-1]) * days) if days else date.fromisoformat(text)
    except (ValueError, OverflowError) as error:
        raise ToolsiftError(f"{value!r} is not a date to look again. Use 2026-08-14, or a span such as 30d.") from error
    day = value.date() if isinstance(value, datetime) else value
    if day < today:
        raise ToolsiftError(f"The date to look again, {day}, has already passed.")
    return day


def _due(decision: Decision) -> str:
    return (
        f"Due for another look since {decision.review_on}. On {decision.decided_on} the reason was: {decision.reason}"
    )


def _no_calls(unused: Mapping[str, Any]) -> str:
    rate = unused["max_call_rate"]
    bound = f" Its true rate is under {rate:.2%} of conversations (95% bound)." if rate else ""
    return f"{unused['reason']}{bound}"


def _rare(tool: Mapping[str, Any]) -> str:
    last = f", last on {tool['last_call_at']:%Y-%m-%d}" if tool["last_call_at"] else ""
    advice = f"It is a {tool['consequence']} tool: judge it by what its absence would cost."
    return f"{counted(tool['calls'], 'call')}{last}. {advice}"
