import asyncio
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from scripted_model import calls, fails, says, scripted_model
from toolsift import ToolsiftError
from toolsift.evals.cases import read_cases
from toolsift.evals.gate import failures
from toolsift.evals.menus import read_menus
from toolsift.evals.preparing import prepare
from toolsift.evals.scoring import compare, score
from toolsift.evals.sending import Pace, api_key, send
from toolsift_queries.spend.settings import Price
from traces import cli, tool, write_lines

TOOLS = [tool("find", "Find an order.", ["id"], id="integer"), tool("search", "Search the docs.", query="string")]
RUN = Path("run.jsonl")


def case(message, name="find", **fields):
    return {"id": message, "message": message, "tool": name, **fields}


def job_for(url, *cases, catalogs=({"tools": TOOLS},), model="m", output=RUN, **options):
    placed, menus = read_cases(write_lines(*cases, name="cases.jsonl")), read_menus([write_lines(*catalogs)])
    return prepare(placed, menus, model=model, base_url=url, output=output, **options)


def run(server, *cases, key=None, **options):
    job = job_for(server.url, *cases, **options)
    asyncio.run(send(job, key, Pace(concurrency=1, retries=0)))
    return score(job.path)


@pytest.fixture
def model():
    with scripted_model(defaultdict(lambda: [calls("find", {"id": 1})])) as server:
        yield server


@pytest.mark.parametrize(
    "reply",
    [
        fails(400),
        fails(307),
        (200, "<html>Sign in</html>"),
        (200, {"error": {"message": "Upstream is down"}}),
        (200, {"choices": []}),
        says("Let me think", "length"),
        says(None, "content_filter"),
        says(None, "tool_calls"),
        calls("find", '{"id": ', "length"),
    ],
)
def test_a_failed_request_is_an_error_even_where_no_call_is_expected(model, reply):
    model.script["a"] = [reply]
    result = run(model, case("a", None), case("b"))
    assert result.cases["outcome"].to_list() == ["error", "right"]
    assert failures([result], 0, 0)
    assert {request["path"] for request in model.requests} == {"/v1/chat/completions"}


def test_a_server_that_is_gone_gives_errors_and_no_score():
    with scripted_model({}) as server:
        pass
    result = run(server, *(case(str(number)) for number in range(12)))
    assert (result.totals["errors"], result.totals["accuracy"]) == (12, None)
    assert result.cases["problem"].str.contains("Connection error").sum() == 10


def test_a_refused_key_stops_the_run_and_is_not_kept(model):
    model.script["a"] = [fails(401, "Incorrect API key provided: opensesame99")]
    assert run(model, case("a"), case("b"), key="opensesame99").totals["errors"] == 2
    assert [request["key"] for request in model.requests] == ["Bearer opensesame99"]
    assert "opensesame99" not in RUN.read_text()


def test_names_that_the_api_refuses_go_there_and_back(model):
    long = "x" * 70
    names = ["a.b", "a_b", "a/b", "注文", "検索", f"1{long}", f"2{long}"]
    catalogs = [
        {"server": "one", "tools": [tool(name, "Does a thing.") for name in [*names, "get"]]},
        {"server": "two", "tools": [tool("get", "Gets a thing.")]},
    ]
    cases = [case(name, name) for name in names] + [case(each, "get", server=each) for each in ("one", "two")]
    sent = list(job_for(model.url, *cases, catalogs=catalogs).pending[0].offer.by_name)
    assert len(sent) == 9 and sent[1] == "a_b" and all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in sent)
    model.script.update({each["message"]: [calls(name, {})] for each, name in zip(cases, sent, strict=True)})
    model.script["two"], model.script["a.b"] = model.script["one"], [calls("a.b", {})]

    result = run(model, *cases, catalogs=catalogs)
    assert [each["function"]["name"] for each in model.requests[0]["tools"]] == sent
    assert result.confusions()["expected", "picked"].rows() == [("a.b", "a.b"), ("two/get", "one/get")]
    assert result.cases["problem"][0] == "No tool of that name was offered."


def test_a_request_holds_the_case_and_its_agents_menu(model):
    catalogs = [{"agent": "shop", "tools": TOOLS[:1]}, {"agent": "docs", "tools": TOOLS[1:]}]
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Which order?"}]
    asked = case("a", agent="shop", history=history, system="Be brief.")
    run(model, asked, catalogs=catalogs, parameters={"temperature": 0})
    [request] = model.requests
    assert request["messages"] == [
        {"role": "system", "content": "Be brief."},
        *history,
        {"role": "user", "content": "a"},
    ]
    assert (request["tools"], request["temperature"]) == (TOOLS[:1], 0)


def test_resuming_asks_only_what_is_missing_or_was_edited(model):
    run(model, case("a"), case("b"), case("c"), case("gone"), case("d"))
    RUN.write_text(RUN.read_text()[:-20])  # Killed while it wrote the last answer.
    assert score(RUN).totals["errors"] == 1
    model.asked.clear()
    result = run(model, case("a"), case("b") | {"message": "b, reworded"}, case("c", "search"), case("d"))
    assert model.asked == ["b, reworded", "d"]
    assert result.cases["outcome"].to_list() == ["right", "right", "wrong", "right"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": "other"}, "another model"),
        ({"catalogs": [{"tools": TOOLS[:1]}]}, "another catalog"),
        ({"parameters": {"temperature": 1}}, "another --param"),
        ({"output": Path("cases.jsonl")}, "is not a run"),
    ],
)
def test_a_run_never_mixes_with_or_replaces_another(model, change, cause):
    run(model, case("a"))
    with pytest.raises(ToolsiftError, match=cause):
        job_for(model.url, case("a"), **change)
    assert len(job_for(model.url, case("a"), overwrite=True, **change).pending) == 1


def test_each_setup_has_its_own_file_and_two_compare(model):
    cases = [case(str(number)) for number in range(10)]
    before = run(model, *cases, output=Path("runs"))
    model.script.update({str(number): [calls("search", {})] for number in range(7)} | {"9": [fails(500)]})
    after = run(model, *cases, output=Path("runs"), model="org/other")
    assert len(list(Path("runs").iterdir())) == 2
    comparison = compare(before, after)
    assert (comparison.shared, comparison.fixed, comparison.worse, comparison.p_value) == (9, 0, 7, 2 / 2**7)
    summary = cli("eval", "score", *(f"runs/{each.run.name}.jsonl" for each in (before, after))).stdout
    assert "| Model | m | org/other |" in summary and "0 became right and 7 wrong, more than chance" in summary


def test_the_estimate_follows_the_price(model):
    job = job_for(model.url, case("a"), case("b"), prices={"m": Price(2, 10)})
    assert job.cost_usd == pytest.approx((sum(each.input_tokens for each in job.pending) * 2 + 2 * 100 * 10) / 1e6)
    assert job_for(model.url, case("a"), model="gpt-4o").cost_usd is None


def test_a_dry_run_names_the_default_destination_and_writes_nothing():
    files = write_lines(case("a")), "--catalog", write_lines({"tools": TOOLS})
    result = cli("eval", "run", *files, "--model", "gpt-4o", "--dry-run")
    assert result.returncode == 0 and not Path("eval-runs").exists()
    assert "goes to https://api.openai.com/v1" in result.stderr and "for about $0.001" in result.stderr
    result = cli("eval", "run", *files, "--model", "gpt-4o", "--dry-run", "--max-usd", 0.0001)
    assert result.returncode == 2 and "over --max-usd" in result.stderr


def test_a_named_key_must_be_set_and_no_password_is_shown(model):
    job = job_for(model.url.replace("//", "//me:hunter2pass@"), case("a"))
    assert "hunter2pass" not in " ".join(job.sentences())
    with pytest.raises(ToolsiftError, match="NO_SUCH_KEY is not set"):
        api_key(job, "NO_SUCH_KEY")


def test_a_missing_sdk_is_explained(model):
    script = "import sys; sys.modules['openai'] = None; from toolsift.cli import main; main()"
    files = write_lines(case("a")), "--catalog", write_lines({"tools": TOOLS})
    command = [sys.executable, "-c", script, "eval", "run", *files, "--model", "m", "--base-url", model.url]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "pip install openai" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "message": "b", "tool": "find",}', "trailing comma"),
        ({"id": "b", "message": "b"}, "missing required field `tool`"),
        (case("b", argumnets={}), "unknown field `argumnets`"),
        (case("b", arguments=[1]), r"\$.arguments"),
        (case("b") | {"message": " "}, r"\$.message"),
        (case("a"), "line 1 has the id 'a' too"),
        (case("b", "fnd"), "not on its menu. Is it 'find'?"),
        (case("b", arguments={"ids": 1}), "no parameter 'ids'"),
    ],
)
def test_a_badly_edited_case_is_named_with_its_cause(model, line, cause):
    with pytest.raises(ToolsiftError, match=rf"cases.jsonl, line 3: .*{cause}"):
        job_for(model.url, case("a"), "", line)


def test_cases_as_an_editor_saves_them():
    cases = [case("a\u2028é"), case("b")]
    Path("saved.jsonl").write_bytes(
        "\r\n\r\n".join(json.dumps(c, ensure_ascii=False) for c in cases).encode("utf-8-sig")
    )
    assert [*read_cases(Path("saved.jsonl")).values()] == [*read_cases(write_lines(*cases)).values()]


def test_own_predictions():
    cases = write_lines(
        case("a", arguments={"id": 1}),
        case("b", "search", accept=[{"tool": "find"}]),
        case("c", None),
        case("d"),
        case("e"),
    )
    answers = write_lines(
        {"id": "a", "tool": "find", "arguments": '{"id": 1}'},
        {"id": "b", "tool": "find", "arguments": {"id": "x"}},
        {"id": "c", "tool": None},
        {"id": "d", "tool": "search"},
    )
    result = score(answers, cases=cases, catalogs=[write_lines({"tools": TOOLS})])
    assert result.cases["outcome", "is_valid", "has_key_arguments"].rows() == [
        ("right", True, True),
        ("right", False, None),
        ("right", None, None),
        ("wrong", None, None),
        ("error", None, None),
    ]
    assert score(answers, cases=cases).totals["argument_validity"] is None
    for lines, cause in (
        ([{"id": "z", "tool": "find"}], "line 1: .* has no case 'z'"),
        ([{"id": "a", "name": "find"}], "line 1: it has neither `tool` nor `error`"),
        ([{"id": "a", "tool": "find"}] * 2, "line 2: case 'a' has an answer"),
    ):
        with pytest.raises(ToolsiftError, match=cause):
            score(write_lines(*lines), cases=cases)


def test_a_prediction_must_say_which_of_two_servers_it_called():
    catalog = write_lines(*({"server": server, "tools": TOOLS} for server in ("one", "two")))
    files = {"cases": write_lines(case("a", server="one")), "catalogs": [catalog]}
    assert score(write_lines({"id": "a", "tool": "mcp__one__find"}), **files).totals["right"] == 1
    with pytest.raises(ToolsiftError, match="line 1: several servers"):
        score(write_lines({"id": "a", "tool": "find"}), **files)


def test_the_wrong_action_of_a_merged_tool_is_a_wrong_pick():
    cases = write_lines(*(case(each, "notes", action={"type": "search"}) for each in "ab"))
    picks = [
        {"id": key, "tool": "notes", "arguments": {"type": kind}} for key, kind in (("a", "search"), ("b", "delete"))
    ]
    result = score(write_lines(*picks), cases=cases)
    assert result.confusions().rows() == [("notes (search)", "notes (delete)", 1, "b")]
