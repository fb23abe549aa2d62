import polars as pl

from traces import call_span, cli, load, otlp, span

DAY = 86_400


def traced(name, trace, day, result):
    context = span(1, {"gen_ai.conversation.id": name}, trace=trace, at=day * DAY)
    return otlp(context, call_span(2, "get", {"n": 1}, result, trace=trace, parent=1, at=day * DAY))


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
