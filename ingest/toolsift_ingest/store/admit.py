"""Adds batches to a store, and brings the conversations that they touch up to date."""

import polars as pl
from duckdb import DuckDBPyConnection
from msgspec import Struct

from toolsift_ingest import stored
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.match.links import Groups
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.catalogs import add_catalogs
from toolsift_ingest.store.derive import derive, read_directory, rebuild, touched_bodies
from toolsift_ingest.store.file import Analyser, StoreFile
from toolsift_ingest.store.memory import note_longest_text
from toolsift_ingest.store.tables import column, insert, insert_frame, script, stage, stage_frame


class Counts(Struct):
    """Records are spans, log events, log lines or whole conversations."""

    loaded: int = 0
    repeated: int = 0
    forgotten: int = 0  # Left out because `forget` removed their conversation.
    catalogs: int = 0  # New or changed.


def admit(store: StoreFile, connection: DuckDBPyConnection, arrivals: Arrivals) -> Counts:
    """Empties `arrivals`, whose memory the analysis needs."""
    [key] = column(connection, "select value from meta where name = 'key'")
    if arrivals.key_hashes != {stored.digest(bytes.fromhex(key))}:
        raise ToolsiftError(f"{store.path}: was replaced by another store while this ran. Run it again.")
    counts, analyser = Counts(), store.analyser
    _add_menus(connection, arrivals)
    counts.catalogs, are_tools_changed = add_catalogs(connection, arrivals.catalogs)
    bodies = _add_observations(connection, analyser, arrivals, counts)
    if are_tools_changed:  # A catalog can change the name or the schema of any stored call.
        rebuild(connection, analyser)
        return counts
    if counts.catalogs:
        connection.execute("delete from catalog_tools")
        insert(connection, "catalog_tools", read_directory(connection).catalog_rows)
    if bodies.height:
        derive(connection, analyser, read_directory(connection), bodies)
        analyser.finish(connection)
    return counts


def _add_observations(
    connection: DuckDBPyConnection, analyser: Analyser, arrivals: Arrivals, counts: Counts
) -> pl.DataFrame:
    """Returns the bodies of the touched bundles, whose derived rows it has removed."""
    observations, links, texts = map(arrivals.take, ("observations", "links", "texts"))
    if observations.height and column(connection, "from forgotten limit 1"):
        kept = _remembered(connection, observations, links)
        counts.forgotten, observations = observations.height - kept.height, kept
        if counts.forgotten:
            wanted = stored.text_hashes(map(stored.decode, observations["body"]))
            texts = texts.filter(pl.col("text_hash").is_in(wanted))
    observations, ties = _unseen(connection, observations, counts)
    if observations.is_empty():
        return observations
    _add_texts(connection, texts.unique("text_hash", maintain_order=True))
    bundles = _bundle(connection, observations.select("strand").unique(), links, ties)
    if (earlier := touched_bodies(connection)).height:
        analyser.remove(connection)
    insert_frame(connection, "observations", observations)
    return pl.concat([earlier, observations.join(bundles, "strand", maintain_order="left").select(earlier.columns)])


def _add_texts(connection: DuckDBPyConnection, texts: pl.DataFrame) -> None:
    """They keep their order, which a join would lose: a conversation's texts are then unpacked together."""
    note_longest_text(connection, texts.select(pl.col("text").bin.size().max()).item() or 0)
    texts = texts.cast({"text": pl.String})
    stage_frame(connection, "batch_texts", texts)
    known = pl.DataFrame(connection.sql("select text_hash from texts semi join batch_texts using (text_hash)"))
    insert_frame(connection, "texts", texts.join(known, "text_hash", "anti", maintain_order="left"))


def _remembered(connection: DuckDBPyConnection, observations: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    mentioned = pl.concat([observations["record_hash"], observations["strand"], links["link"]])
    stage_frame(connection, "mentioned", mentioned.to_frame("hash"))
    gone = column(connection, "from forgotten semi join mentioned using (hash)")
    gone.extend(links.filter(pl.col("link").is_in(gone))["strand"])
    return observations.filter(~pl.any_horizontal(pl.col("record_hash", "strand").is_in(gone)))


def _unseen(
    connection: DuckDBPyConnection, observations: pl.DataFrame, counts: Counts
) -> tuple[pl.DataFrame, list[tuple[int, int]]]:
    """The rows not yet stored, and the pairs of strands that hold two readings of one record."""
    if observations.is_empty():
        return observations, []
    new = observations.select("record_hash", "body_hash", "strand")
    stage_frame(connection, "new_records", new.select("record_hash"))
    known = pl.DataFrame(
        connection.sql(
            "select record_hash, body_hash, strand from observations semi join new_records using (record_hash)"
        )
    )
    counts.loaded = new["record_hash"].n_unique() - known["record_hash"].n_unique()
    counts.repeated = new.height - counts.loaded
    unseen = observations.filter(
        pl.col("body_hash").is_first_distinct(), ~pl.col("body_hash").is_in(known["body_hash"].implode())
    )
    return unseen, _ties(pl.concat([known, new]), "record_hash")


def _ties(rows: pl.DataFrame, key: str) -> list[tuple[int, int]]:
    """Pairs that join all the strands that share a key."""
    shared = rows.filter(pl.col(key).is_duplicated()).select("strand", first=pl.col("strand").first().over(key))
    return shared.filter(pl.col("strand") != pl.col("first")).unique(maintain_order=True).rows()


def _add_menus(connection: DuckDBPyConnection, arrivals: Arrivals) -> None:
    for table, key, rows in (
        ("definitions", "definition_hash", arrivals.definitions),
        ("menus", "menu_hash", arrivals.menus),
    ):
        if rows:
            stage(connection, "new_rows", f"from {table}", rows.values())
            connection.execute(f"insert into {table} from new_rows anti join {table} using ({key})")


def _bundle(
    connection: DuckDBPyConnection, strands: pl.DataFrame, links: pl.DataFrame, ties: list[tuple[int, int]]
) -> pl.DataFrame:
    """Join strands that share a link. Returns each strand of the touched bundles, as touched_strands lists them."""
    links = links.join(strands, "strand", "semi", maintain_order="left")
    stage_frame(connection, "new_links", links.unique("link", keep="first"))
    shared = connection.execute(
        "select new_links.strand, links.strand from links join new_links using (link)"
    ).fetchall()
    connection.execute("insert into links from new_links" + (" anti join links using (link)" if shared else ""))
    pairs = _ties(links, "link") + shared + ties
    members = {*strands["strand"], *(strand for pair in pairs for strand in pair)}
    stage(connection, "new_strands", "select strand from bundles", zip(members))
    pairs += connection.execute(
        "from bundles where bundle in (select bundle from bundles where strand in (from new_strands))"
    ).fetchall()
    groups: Groups[int] = Groups()
    for strand, other in pairs:
        groups.join(strand, into=other)
        members.add(strand)
    touched = pl.DataFrame({"strand": list(members), "bundle": list(map(groups.find, members))})
    stage_frame(connection, "touched_strands", touched)
    if groups.parents:
        connection.execute(script("save_bundles"))
    return touched
