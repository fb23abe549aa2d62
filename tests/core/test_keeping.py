"""Exporting data, and removing it for good."""

import json
from pathlib import Path

import duckdb
import polars as pl
import pytest

import toolsift
from traces import call_span, chat, cli, load, otlp, request_span, span, write_lines

DAY = 86_400


def traced(name, trace, day, result):
    at = {"trace": trace, "parent": 1}
    return otlp(
        span(1, {"gen_ai.conversation.id": name, "gen_ai.operation.name": "invoke_agent"}, trace=trace, at=day * DAY),
        request_span(2, calls=[("c", "get", {"shared": 1})], at=day * DAY + 1, **at),
        call_span(3, "get", {"shared": 1}, result, call_id="c", at=day * DAY + 2, **at),
    )


def stored_text(store):
    """Texts are compressed, so the file's bytes alone would prove nothing."""
    with duckdb.connect(store.path, read_only=True) as connection:
        tables = [name for (name,) in connection.execute("select table_name from duckdb_tables()").fetchall()]
        rows = [connection.execute(f"from {table}").fetchall() for table in tables]
    return repr(rows) + "".join(
        path.read_bytes().decode("latin-1") for path in Path().glob("toolsift.duckdb*") if path.is_file()
    )


def test_a_forgotten_conversation_leaves_the_file_and_stays_out(store):
    documents = [traced("alice-chat-4417", 1, 0, "Alice's diagnosis"), traced("bob", 2, 0, "Bob's order")]
    load(store, *documents)
    assert "Alice's diagnosis" in stored_text(store) and b"alice-chat-4417" in store.path.read_bytes()
    assert store.forget("alice-chat-4417")["calls"].to_list() == [1]
    assert load(store, *documents, traced("alice-chat-4417", 3, 1, "Alice's later words")).forgotten == 6
    assert "alice" not in stored_text(store).lower()
    assert store.sql("select conversation_id, arguments, result from tool_calls").rows() == [
        ("bob", '{"shared":1}', "Bob's order")
    ]


def test_forgetting_one_history_of_an_id_spares_the_other(store):
    documents = [chat("1", "first", ("a", {}, "one")), chat("1", "second", ("b", {}, "two"))]
    load(store, *documents)
    spared = store.sql("select tool from tool_calls where conversation_id = '1'").item()
    store.forget("1#2")
    load(store, *documents)
    assert store.sql("select conversation_id, tool from tool_calls").rows() == [("1", spared)]


def test_forget_before_a_date_says_what_will_go_and_waits_for_a_yes():
    path = write_lines(traced("old", 1, 0, "gone"), traced("new", 2, 10, "kept"))
    cli("ingest", path)
    asked = cli("forget", "--before", "2026-06-01", input="")
    assert (asked.returncode, "old" in asked.stdout, "1 conversation, with 1 call and 1 request" in asked.stderr) == (
        2,
        True,
        True,
    )
    assert toolsift.open().coverage().calls == 2
    assert cli("forget", "--before", "2026-06-01", "--yes").returncode == 0
    path.touch()
    assert "3 forgotten earlier" in cli("ingest", path).stderr
    assert json.loads(cli("sql", "select result from tool_calls", "--format", "json").stdout) == [{"result": "kept"}]


def test_an_unknown_id_removes_nothing(store):
    load(store, traced("a", 1, 0, "x"))
    with pytest.raises(toolsift.ToolsiftError, match="'b'"):
        store.forget(["a", "b"])
    assert store.coverage().calls == 1


def test_a_users_own_table_outlives_a_rebuild_and_a_forget(store):
    load(store, traced("a", 1, 0, "x"))
    with duckdb.connect(store.path) as connection:
        connection.execute(
            "create table \"my notes\" as select 'a' as conversation_id; create view mine as select 1 as one"
        )
    load(store, traced("a", 2, 1, "y"), {"tools": [{"name": "get", "inputSchema": {"type": "object"}}]})
    store.forget("a")
    assert store.sql('from "my notes", mine').rows() == [("a", 1)]


def test_export_holds_the_documented_tables_and_no_fingerprint(store):
    load(store, traced("old", 1, 0, "one"), traced("new", 2, 10, "postgresql://app:hunter2pass@db/x"))
    written = store.export("out")
    for path in written:
        exported = pl.read_parquet(path)
        assert exported.sort(pl.all()).equals(store.sql(f"from {path.stem}").sort(pl.all()))
        assert not [name for name in exported.columns if name.endswith("_hash")]
        assert "hunter2pass" not in str(exported.rows())
    assert {path.stem for path in written} >= {"tool_calls", "llm_requests", "findings"}
    assert cli("export", "--output", "recent", "--since", "2026-06-01").returncode == 0
    assert pl.read_parquet("recent/conversations.parquet")["conversation_id"].to_list() == ["new"]
