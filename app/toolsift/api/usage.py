"""Which tools are used, how much, and which can go."""

from __future__ import annotations

from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Unpack

import msgspec

from toolsift.api.base import StoreBase
from toolsift_ingest.match.actions import RUN_WORDS, TOOL_WORDS
from toolsift_ingest.store import tables
from toolsift_ingest.tokens.families import family_of
from toolsift_queries import runner
from toolsift_queries.usage.consequences import any_word, consequence_of, is_pinned
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection

# In the order in which `unused` lists them.
VERDICTS = ("delete", "remove from this agent's menu", "too new", "too little evidence", "keep", "no longer offered")


class UsageApi(StoreBase):
    def tools(self, *, by_action: bool = False, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per tool that was called or dispatched to, the busiest first. `unused` has the other tools.

        Columns: tool, server, tool_id, action (only with `by_action`), calls (direct; they sum to all calls), share,
        cumulative_share, tier (`head` or `tail`), dispatched_calls (through a dispatcher), conversations,
        conversation_share, ok_calls, empty_calls, error_calls, unknown_calls, error_rate (of ended calls),
        findings, wrong_tool_calls, median_ms and p95_ms (within 2%), first_call_at, last_call_at.
        From `conversations` on, they cover direct and dispatched calls.
        """
        head_share = self.settings.unused.head_share
        frame = self._frame("usage/tools", filters, by_action=by_action, head_share=head_share, with_latency=True)
        return frame if by_action else frame.drop("action")

    def unused(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per offered tool with no call in the window, those to delete first. docs/unused.md has the rules.

        Columns: tool, server, tool_id, verdict (one of VERDICTS), reason (a sentence), ground (the rule that decided),
        consequence (`recovery`, `destructive`, `pinned` or null), offers (requests), conversations and observed_days
        (in which a call would have been seen), first_offered_at, last_offered_at, last_call_at (at any time),
        tokens_per_request, saving_tokens and saving_usd (what its definition cost in the window), max_call_rate (95%
        upper bound on the share of conversations that call it), sample_rate, is_inferred (only a catalog says that
        it was offered), is_partial (the saving lacks a size or a price).
        """
        return self._verdicts(filters)[0]

    def unmatched(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per called name that no menu or catalog lists. Read it beside `unused`.

        Columns: tool, server, tool_id, calls, error_calls, last_call_at, may_be (the tool_ids that it keeps alive).
        """
        with self._reading_offers(filters) as connection:
            runner.run(connection, "usage/uses")
            return runner.frame(connection, "usage/unmatched")

    def unused_and_unmatched(self, **filters: Unpack[Filters]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows of `unused` and of `unmatched`, for the price of one."""
        with self._reading_offers(filters) as connection:
            return self._judge_unused(connection), runner.frame(connection, "usage/unmatched")

    def consequential(self, *, rare_only: bool = True, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per recovery, destructive or pinned tool that is rarely or never called: for a person to weigh.

        Columns: tool, server, tool_id, consequence, calls (direct and dispatched), conversations, conversation_share,
        last_call_at, offers, tokens_per_request. With `rare_only` false, the busy ones too.
        """
        settings = self.settings.unused
        with self._reading_offers(filters) as connection:
            self._weigh_consequences(connection)
            self._count_calls(connection)
            return runner.frame(connection, "usage/consequential", rare_share=settings.rare_share if rare_only else 2)

    def mistaken(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per offered tool whose every call was a wrong-tool finding. Its calls hide that nobody needs it.

        Columns: tool, server, tool_id, calls, intended_tools (a list), last_call_at, offers, tokens_per_request.
        """
        with self._reading_offers(filters) as connection:
            self._count_calls(connection)
            return runner.frame(connection, "usage/mistaken")

    def definitions(self, *, every_version: bool = False, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per offered or catalogued tool, with its latest definition, the largest first.

        With `every_version`, one row per version in the whole store. Columns: tool, server, tool_id, version (from 1,
        oldest first), is_latest, tokens (null for a name alone), prose_tokens, structure_tokens, prose_share, family
        (whose rendering was counted: that of most requests), offers (in the window), first_offered_at and
        last_offered_at (at any time, by a request or a dated catalog), is_in_catalog, is_deferred, is_hosted,
        offered_as, description, input_schema and annotations (both JSON).
        """
        with self._reading_offers(filters) as connection:
            return runner.frame(connection, "usage/definitions", every_version=every_version)

    def _reading_offers(self, filters: Filters) -> AbstractContextManager[DuckDBPyConnection]:
        """A connection that has the temp tables of usage/offers.sql."""
        return self._preparing("usage/offers", filters, family=family_of(filters.get("model")).name)

    def _verdicts(self, filters: Filters) -> tuple[pl.DataFrame, dict[str, str]]:
        """The rows of `unused`, and the consequence of each tool that has one."""

        def judge() -> tuple[pl.DataFrame, dict[str, str]]:
            with self._reading_offers(filters) as connection:
                return self._judge_unused(connection), dict(connection.execute("from tool_consequences").fetchall())

        return self._once("verdicts", filters, judge)

    def _judge_unused(self, connection: DuckDBPyConnection) -> pl.DataFrame:
        """The rows of `unused`, on a connection from `_reading_offers`. Leaves tool_consequences behind."""
        settings = self.settings.unused
        runner.run(connection, "usage/uses")
        # A day's grace, for a clock that runs ahead.
        runner.run(connection, "usage/evidence", now=datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1))
        self._weigh_consequences(connection)
        return runner.frame(
            connection,
            "usage/unused",
            min_days=settings.min_days,
            min_conversations=settings.min_conversations,
            quiet_days=settings.quiet_days,
            sample_rate=settings.sample_rate,
            verdicts=list(VERDICTS),
            run_words=any_word(RUN_WORDS),
            tool_words=any_word(TOOL_WORDS),
        )

    def _count_calls(self, connection: DuckDBPyConnection) -> None:
        """Make the rows of `tools`, without latency, a temp view."""
        runner.set_variables(connection, by_action=False, head_share=self.settings.unused.head_share)
        connection.execute(f"create or replace temp view tool_totals as {runner.sql_text('usage/tools')}")

    def _weigh_consequences(self, connection: DuckDBPyConnection) -> None:
        """Make the temp table tool_consequences, of the tools that only a person may give up."""
        rows = []
        for tool_id, server, bare_name, name, description, hints in runner.run(
            connection, "usage/consequences"
        ).fetchall():
            if is_pinned((tool_id, name, bare_name, f"{server}/{bare_name}"), self.settings.unused.pinned):
                rows.append((tool_id, "pinned"))
            elif consequence := consequence_of(bare_name, description, hints and msgspec.json.decode(hints)):
                rows.append((tool_id, consequence))
        tables.stage(connection, "tool_consequences", "select '' as tool_id, '' as consequence", rows)
