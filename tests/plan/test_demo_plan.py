import json

import jsonschema_rs
import pytest

import toolsift
from menus import by, drafted
from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.definitions import definition_tokens
from toolsift_ingest.tokens.families import family_of
from traces import cli

ISSUE_WRITES = {"create_issue", "add_comment", "transition_issue", "assign_issue", "add_label", "link_issue"}


def test_the_plan_tells_the_story(demo):
    planned = demo.planned()
    fates = by(planned.mapping, "tool")
    called = set(demo.sql("select distinct tool from tool_calls")["tool"])
    deleted = {name for name, row in fates.items() if row["fate"] == "deleted"}
    assert len(deleted) == 9
    assert not any(name.endswith(gone) for name in called for gone in deleted)
    assert fates["rollback_deploy"]["fate"] == "kept"
    assert "rollback_deploy" in planned.toolsets["oncall-agent/incident"]
    assert ISSUE_WRITES in map(set, planned.steps.filter(kind="merge")["tools"].to_list())
    [chain] = planned.steps.filter(kind="chain")["tools"].to_list()
    assert chain[-3:] == ["list_subscriptions", "get_invoice", "get_payment_status"]
    assert planned.tokens_after <= 0.3 * planned.tokens_before
    assert planned.steps["tokens_saved"].sum() == planned.tokens_before - planned.tokens_after


@pytest.mark.parametrize(("style", "skip"), [("action", ()), ("type", ()), ("action", ("merge", "chain"))])
def test_the_exported_catalog_recounts_to_the_prediction(demo, store, tmp_path, style, skip):
    demo.export_plan(tmp_path / "menu", style=style, skip=skip)
    store.ingest([tmp_path / "menu/catalog.jsonl"])
    definitions = {
        row["tool"]: Definition(row["tool"], row["description"], json.loads(row["input_schema"]))
        for row in store.definitions().to_dicts()
    }
    toolsets = json.loads((tmp_path / "menu/toolsets.json").read_text())
    assert set().union(*toolsets.values()) == definitions.keys()

    jobs = demo.sql("select agent || '/' || flow, model, count(*) from requests group by all").rows()
    tokens = sum(
        requests * definition_tokens(definitions[name], family_of(model))
        for job, model, requests in jobs
        for name in toolsets[job]
    )
    recounted = tokens / sum(requests for *_, requests in jobs)
    assert demo.plan(style=style, skip=skip)["tokens_after"][-1] == pytest.approx(recounted, abs=1)


@pytest.mark.parametrize("style", ["action", "type"])
def test_drafts_accept_the_past_calls_rewritten_to_them(demo, style):
    schemas = {row["name"]: drafted(row)["inputSchema"] for row in demo.collapse(style=style).to_dicts()}
    assert all(map(jsonschema_rs.meta.is_valid, schemas.values()))
    validators = {name: jsonschema_rs.validator_for(schema) for name, schema in schemas.items()}
    merged = by(demo.planned(style=style).mapping.filter(fate="merged"), "tool_id")
    calls = demo.sql(
        "select tool_id, arguments from tool_calls "
        "anti join (from findings where pattern = 'bad_argument') using (conversation_id, call_index)"
    ).rows()
    rewritten = [(merged[tool_id], json.loads(arguments)) for tool_id, arguments in calls if tool_id in merged]
    assert len(rewritten) > 300
    for row, arguments in rewritten:
        validators[row["new_tool"]].validate({row["selector"]: row["action"], **arguments})


def test_the_replay_saves_less_than_was_spent(demo):
    steps = demo.plan()
    tokens, usd = demo.sql("select sum(input_tokens + output_tokens), sum(cost_usd) from llm_requests").row(0)
    assert 0.5 * tokens < steps["replayed_tokens_saved"].sum() < tokens
    assert 0 < steps["replayed_saved_usd"].sum() < usd


def test_the_commands_show_each_listing(demo_path):
    def run(*arguments):
        done = cli(*arguments, "--db", demo_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "issue_write" in run("collapse")
    assert json.loads(run("collapse", "--draft", "issue_write", "--style", "type"))["inputSchema"]["required"] == [
        "type"
    ]
    assert "rollback_deploy" in run("collapse", "--show", "apart")
    assert "notes" in run("collapse", "--show", "breadth")
    assert "defer" in run("plan", "--show", "tail")
    assert "oncall-agent/incident" in run("plan", "--show", "toolsets")
    assert "chained" in run("plan", "--show", "mapping")
    assert "false_success" in run("lint")
    with pytest.raises(toolsift.ToolsiftError, match="no style"):
        toolsift.open(demo_path).plan(style="enum")
