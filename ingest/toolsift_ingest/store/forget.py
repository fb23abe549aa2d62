"""Removes conversations for good. The store is written anew, since DuckDB leaves deleted rows in its file."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from toolsift_ingest import stored
from toolsift_ingest.engine.reanalysis import rewrite
from toolsift_ingest.match.conversations import conversations
from toolsift_ingest.match.links import conversation_link, trace_key_of
from toolsift_ingest.store.bundles import all_bundles
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.store.tables import column, insert, script, stage, stage_hashes
from toolsift_ingest.stored import Stored, digest, identity


def forget(store: StoreFile, conversation_ids: Collection[str], *, bars_ids: bool) -> None:
    """With `bars_ids`, records that later arrive under these ids are left out too."""

    def copy_the_rest(connection: DuckDBPyConnection) -> None:
        stage(connection, "gone_conversations", "select '' as conversation_id", [(name,) for name in conversation_ids])
        stage_hashes(connection, "gone", set())
        stage_hashes(connection, "kept_texts", set())
        touched = set(
            column(
                connection,
                "select bundle from conversation_totals semi join gone_conversations using (conversation_id)",
            )
        )
        targets = frozenset(conversation_ids)
        for bundles in all_bundles(connection):
            hashes, kept_texts = set[int](), set[int]()
            for bundle, observations in bundles:
                gone, kept = _divide(observations, targets) if bundle in touched else ([], observations)
                hashes |= _tombstones(gone, kept, bars_ids)
                kept_texts |= stored.text_hashes(kept)
            insert(connection, "gone", [(value,) for value in hashes])
            insert(connection, "kept_texts", [(value,) for value in kept_texts])
        connection.execute(script("copy_the_rest"))

    rewrite(store, copy_the_rest)


def _divide(observations: list[Stored], targets: frozenset[str]) -> tuple[list[Stored], list[Stored]]:
    """A bundle's observations: those of the target conversations, and the others."""
    found = conversations([stored.decode(stored.encode(seen)) for seen in observations])
    named = [seen for name, members in found.items() if name in targets for seen in members]
    others = [seen for name, members in found.items() if name not in targets for seen in members]
    if not others:
        return observations, []
    spared = {identity(seen) for seen in others}
    ties = {
        tie for seen in named for tie in (identity(seen), seen.conversation_id, seen.trace_id, seen.response_id) if tie
    }
    told = [mark for seen in others for mark in seen.items]

    def is_gone(seen: Stored) -> bool:
        if seen.kind == "transcript":  # One that a spared conversation extends, or is, stays.
            return not _is_within([mark for step in seen.steps for mark in step.items], told)
        own = [identity(seen), *([seen.conversation_id] if seen.conversation_id else [seen.trace_id, seen.response_id])]
        return identity(seen) not in spared and not ties.isdisjoint(own)

    verdicts = [is_gone(seen) for seen in observations]
    pairs = list(zip(observations, verdicts, strict=True))
    return [seen for seen, verdict in pairs if verdict], [seen for seen, verdict in pairs if not verdict]


def _is_within(part: list[stored.Mark], whole: list[stored.Mark]) -> bool:
    starts = (index for index, mark in enumerate(whole) if part and mark == part[0])
    return any(whole[start : start + len(part)] == part for start in starts)


def _tombstones(gone: list[Stored], kept: list[Stored], bars_ids: bool) -> set[int]:
    if not gone:
        return set()
    shared = {trace_key_of(seen) for seen in gone if seen.trace_id}
    if bars_ids:
        shared |= {conversation_link(seen.conversation_id) for seen in gone if seen.conversation_id}
    shared -= {trace_key_of(seen) for seen in kept}
    shared -= {conversation_link(seen.conversation_id) for seen in kept if seen.conversation_id}
    return shared | {digest(identity(seen)) for seen in gone}
