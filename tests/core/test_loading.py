"""Files, folders and streams, loaded once however often they are named."""

import json
import os
import stat
from pathlib import Path

import pytest

import toolsift
from traces import call_span, chat, cli, load, otlp, write_lines


def line(number):
    return json.dumps(otlp(call_span(1, f"tool_{number}", trace=number)))


def count(store, table="tool_calls"):
    return store.sql(f"select count(*) from {table}").item()


def test_loading_twice_changes_nothing(store):
    path = write_lines(line(1), line(2))
    assert store.ingest([path]).loaded == 2
    assert store.ingest([path]).unchanged == 1
    again = store.ingest([write_lines(line(2), line(1))])
    assert (again.loaded, again.repeated, count(store), count(store, "observations")) == (0, 2, 2, 2)


def test_a_grown_file_is_read_from_where_it_was_cut(store):
    path = write_lines(line(1), "{half", line(2))
    with path.open("a") as file:
        file.write(line(3)[:40])
    report = store.ingest([path])
    assert (report.loaded, [number for _, number, _ in report.rejects]) == (2, [2, 4])
    with path.open("a") as file:
        file.write(f"{line(3)[40:]}\nnonsense\n")
    report = store.ingest([path])
    assert (report.loaded, report.repeated, count(store)) == (1, 0, 3)
    assert store.sql("select path, line from rejects order by line").rows() == [(str(path), 2), (str(path), 5)]


def test_another_file_under_the_same_name_is_read_whole(store):
    store.ingest([write_lines(line(1), name="log.jsonl")])
    assert store.ingest([write_lines(line(2), line(3), name="log.jsonl")]).loaded == 2


def test_a_folder_loads_all_below_it_and_names_what_it_skipped(store):
    Path("logs/deep").mkdir(parents=True)
    write_lines(line(1), name="logs/deep/a.jsonl")
    Path("logs/notes.md").write_text("# Notes\n")
    Path("logs/empty.jsonl").touch()
    Path("logs/deep/loop").symlink_to(Path("logs").absolute())
    os.mkfifo("logs/pipe")
    report = store.ingest(["."])
    assert (report.loaded, [Path(path).name for path in report.empty]) == (1, ["empty.jsonl"])
    assert sorted(Path(path).name for path in report.skipped) == ["notes.md", "pipe"]


def test_a_named_file_with_nothing_readable_is_exit_2_after_the_rest_load():
    Path("notes.txt").write_text("not a trace\n")
    result = cli("ingest", "notes.txt", write_lines(line(1)))
    assert result.returncode == 2
    assert "notes.txt" in result.stderr and "Traceback" not in result.stderr
    assert count(toolsift.open()) == 1


def test_an_empty_file_is_a_success_with_a_note():
    result = cli("ingest", write_lines())
    assert (result.returncode, result.stdout) == (0, "")
    assert "it is empty" in result.stderr


def test_stdin_loads_and_the_summary_counts_each_kind():
    result = cli("ingest", "-", input=f"{line(1)}\n{line(1)}\n{{oops\n")
    assert "1 record loaded, 1 repeated, 1 rejected" in result.stderr
    assert "line 3" in result.stderr


def test_a_missing_path_loads_nothing(store):
    with pytest.raises(toolsift.ToolsiftError, match="no such file"):
        store.ingest([write_lines(line(1)), "absent.jsonl"])
    assert count(store) == 0


def test_a_question_about_a_mistyped_store_is_an_error():
    result = cli("tools", "--db", "typo.duckdb")
    assert (result.returncode, Path("typo.duckdb").exists()) == (2, False)


@pytest.mark.slow
def test_worker_processes_give_the_same_rows_and_line_numbers(store, monkeypatch):
    monkeypatch.setattr("toolsift_ingest.read.files.PIECE_BYTES", 4000)
    monkeypatch.setattr("toolsift_ingest.engine.load.TASK_BYTES", 4000)
    monkeypatch.setattr("toolsift_ingest.engine.group.PARTITION_STEPS", 30)
    report = store.ingest(
        [write_lines(*("{bad" if number == 77 else line(number) for number in range(1, 101)))], workers=2
    )
    assert (report.loaded, count(store), [number for _, number, _ in report.rejects]) == (99, 99, [77])


def test_at_and_agent_stand_in_where_a_record_has_none(store):
    path = write_lines(chat("c", ("get", {}, "ok")))
    store.ingest([path])
    assert store.sql("select started_at, agent from tool_calls").rows() == [(None, None)]
    store.ingest([path], at="2026-08-14", agent="support")
    assert store.sql("select started_at::varchar, agent from tool_calls").rows() == [("2026-08-14 00:00:00", "support")]


def test_a_rewritten_catalog_replaces_its_undated_self(store):
    for names in (["old", "kept"], ["kept", "newer"]):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        store.ingest([write_lines({"tools": tools}, name="catalog.json")])
    assert sorted(store.unused()["tool"]) == ["kept", "newer"]
    store.ingest(["catalog.json"], server="crm")
    assert sorted(store.unused()["tool_id"]) == ["crm/kept", "crm/newer"]


def test_the_store_is_its_owners_alone(store):
    load(store, line(1))
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path().glob("toolsift.duckdb*") if path.is_file()} == {0o600}


def test_sql_cannot_change_the_store(store):
    load(store, line(1))
    with pytest.raises(toolsift.ToolsiftError):
        store.sql("delete from calls")
    assert count(store) == 1


def test_an_unknown_setting_is_named():
    Path("toolsift.toml").write_text("[masking]\npaterns = []\n")
    with pytest.raises(toolsift.ToolsiftError, match="paterns"):
        toolsift.open()


def test_reading_a_file_again_with_better_settings_corrects_it_and_adds_nothing(store):
    lines = [{"tool": "get", "ticket": "T-1", "time": f"2026-08-14 09:3{n}", "result": n} for n in range(2)]
    path = write_lines(*lines)
    store.ingest([path], agent="one")
    Path("toolsift.toml").write_text('timezone = "America/New_York"\n[fields]\nconversation = "ticket"\n')
    store = toolsift.open()
    assert store.ingest([path], agent="two").loaded == 0
    assert (
        store.sql("select conversation_id, hour(started_at), agent from tool_calls").rows() == [("T-1", 13, "two")] * 2
    )


@pytest.mark.slow
def test_texts_are_stored_in_the_order_of_their_calls(store):
    """A page then unpacks a few blocks of them, not hundreds."""
    for first in (0, 3000):
        load(store, *(chat(f"c{n}", ("echo", {}, f"answer {n:04}")) for n in range(first, first + 3000)))
    texts = store.sql("select text from texts where prefix(text, 'answer') order by rowid")["text"]
    assert texts.len() == 6000
    assert texts.is_sorted()
