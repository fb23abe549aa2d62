"""Adds batches to a store, and brings the conversations that they touch up to date."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift_ingest import stored
from toolsift_ingest.batch import Batch, ObservationRow
from toolsift_ingest.links import Groups
from toolsift_ingest.store.catalogs import add_catalogs
from toolsift_ingest.store.derive import Bundles, by_bundle, derive, read_directory, rebuild, touched_bodies
from toolsift_ingest.store.file import Analyser
from toolsift_ingest.store.memory import note_longest_text
from toolsift_ingest.store.tables import column, insert, lend, script, stage, stage_hashes


class Counts(Struct):
    """Records are spans, log events, log lines or whole conversations."""

    loaded: int = 0
    repeated: int = 0
    forgotten: int = 0  # Left out because `forget` removed their conversation.
    catalogs: int = 0  # New or changed.


def admit(connection: DuckDBPyConnection, analyser: Analyser, batches: Sequence[Batch]) -> Counts:
    """Empties the batches, whose memory the analysis needs."""
    counts = Counts()
    _add_menus(connection, batches)
    catalogs = {row for batch in batches for row in batch.catalogs}
    counts.catalogs, are_tools_changed = add_catalogs(connection, catalogs)
    bundles = _add_observations(connection, analyser, batches, counts)
    if are_tools_changed:  # A catalog can change the name or the schema of any stored call.
        rebuild(connection, analyser)
        return counts
    if counts.catalogs:
        connection.execute("delete from catalog_tools")
        insert(connection, "catalog_tools", read_directory(connection).catalog_rows)
    if bundles:
        derive(connection, analyser, read_directory(connection), bundles)
        analyser.finish(connection)
    return counts


def _add_observations(
    connection: DuckDBPyConnection, analyser: Analyser, batches: Sequence[Batch], counts: Counts
) -> Bundles:
    """Returns the touched bundles, whose derived rows it has removed."""
    observations = [row for batch in batches for row in batch.observations]
    links = [row for batch in batches for row in batch.links]
    texts = {row[0]: row for batch in batches for row in batch.texts}
    for batch in batches:
        batch.observations, batch.links, batch.texts = [], [], []
    if observations and column(connection, "from forgotten limit 1"):
        kept = _remembered(connection, observations, links)
        counts.forgotten, observations = len(observations) - len(kept), kept
        if counts.forgotten:
            wanted = stored.text_hashes(stored.decode(row[-1]) for row in observations)
            texts = {text_hash: row for text_hash, row in texts.items() if text_hash in wanted}
    observations, ties = _unseen(connection, observations, counts)
    if not observations:
        return {}
    note_longest_text(connection, max((len(row[1]) for row in texts.values() if row[1]), default=0))
    lend(connection, "new_texts", "texts", list(texts.values()))
    connection.execute("insert into texts from new_texts anti join texts using (text_hash)")
    groups = _bundle(connection, {row[2] for row in observations}, links, ties)
    if bodies := touched_bodies(connection):
        analyser.remove(connection)
    insert(connection, "observations", observations)
    return by_bundle(bodies + [(groups.find(row[2]), row[-1]) for row in observations])


def _remembered(
    connection: DuckDBPyConnection, observations: list[ObservationRow], links: list[tuple[int, int]]
) -> list[ObservationRow]:
    stage_hashes(
        connection,
        "mentioned",
        {value for row in observations for value in (row[0], row[2])} | {link for link, _ in links},
    )
    gone = set(column(connection, "from forgotten semi join mentioned using (hash)"))
    gone |= {strand for link, strand in links if link in gone}
    return [row for row in observations if row[0] not in gone and row[2] not in gone]


def _unseen(
    connection: DuckDBPyConnection, observations: list[ObservationRow], counts: Counts
) -> tuple[list[ObservationRow], list[tuple[int, int]]]:
    """The rows not yet stored, and the pairs of strands that hold two readings of one record."""
    if not observations:
        return [], []
    strands = {row[0]: row[2] for row in observations}
    stage_hashes(connection, "new_records", strands.keys())
    known = connection.execute(
        "select record_hash, body_hash, strand from observations where record_hash in (from new_records)"
    ).fetchall()
    counts.loaded = len(strands) - len({row[0] for row in known})
    counts.repeated = len(observations) - counts.loaded
    unseen = {row[1]: row for row in observations}
    for row in known:
        unseen.pop(row[1], None)
    ties = [(strands[row[0]], row[2]) for row in (*known, *observations) if row[2] != strands[row[0]]]
    return list(unseen.values()), ties


def _add_menus(connection: DuckDBPyConnection, batches: Sequence[Batch]) -> None:
    for table, key, rows in (
        ("definitions", "definition_hash", {row[0]: row for batch in batches for row in batch.definitions}),
        ("menus", "menu_hash", {row[0]: row for batch in batches for row in batch.menus}),
    ):
        if rows:
            stage(connection, "new_rows", f"from {table}", list(rows.values()))
            connection.execute(f"insert into {table} from new_rows anti join {table} using ({key})")


def _bundle(
    connection: DuckDBPyConnection, strands: set[int], links: list[tuple[int, int]], ties: list[tuple[int, int]]
) -> Groups[int]:
    """Join strands that share a link, and list every strand of the touched bundles in touched_strands."""
    groups: Groups[int] = Groups()
    owners: dict[int, int] = {}
    for link, strand in links:
        if strand in strands and (owner := owners.setdefault(link, strand)) != strand:
            groups.join(strand, into=owner)
    stage(connection, "new_links", "from links", list(owners.items()))
    shared = connection.execute(
        "select new_links.strand, links.strand from links join new_links using (link)"
    ).fetchall()
    connection.execute("insert into links from new_links" + (" anti join links using (link)" if shared else ""))
    for strand, owner in shared + ties:
        groups.join(strand, into=owner)
    members = strands | {strand for pair in shared + ties for strand in pair}
    stage_hashes(connection, "new_strands", members)
    known = connection.execute(
        "from bundles where bundle in (select bundle from bundles where strand in (from new_strands))"
    ).fetchall()
    for strand, bundle in known:
        groups.join(strand, into=bundle)
        members.add(strand)
    stage(connection, "touched_strands", "from bundles", [(strand, groups.find(strand)) for strand in members])
    if groups.parents:
        connection.execute(script("save_bundles"))
    return groups
