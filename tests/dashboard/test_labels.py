"""A postmortem says only what is so."""

import pytest
from playwright.sync_api import expect

import toolsift
from jobs_traces import NO_OP, WRITE, talk
from traces import write_lines

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.fixture(scope="module")
def visitor(tmp_path_factory, serve, visit):
    store = toolsift.open(tmp_path_factory.mktemp("labels") / "toolsift.duckdb")
    talks = [talk(day, WRITE, version="1") for day in range(3)]
    talks += [talk(day, WRITE, agent="other") for day in range(6)]
    talks += [talk(3, ("send_mail", {"to": "a"}, REFUSAL, REFUSAL), NO_OP, name="hurt", version="1")]
    talks += [talk(day, WRITE, version="2") for day in (90, 91)]
    store.ingest(write_lines(*talks, name=store.path.with_name("traces.jsonl")))
    return visit(serve(store.path))


def test_a_postmortem_names_a_refusal_counts_its_own_agent_and_leaves_out_later_changes(visitor):
    visitor.load("/postmortem?id=hurt")
    expect(visitor.main).to_contain_text("of 6 by the same agent")
    visitor.click(visitor.main.get_by_role("link", name="What changed before"))
    expect(visitor.main).not_to_contain_text("Service version 2")
    visitor.click(visitor.main.get_by_role("link", name="Timeline"))
    expect(visitor.main).to_contain_text("Refused")
