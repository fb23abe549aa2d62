from collections import defaultdict

from scripted_model import calls, scripted_model
from toolsift.evals.gate import failures
from toolsift.evals.scoring import score
from traces import chat, cli, load, tool, write_lines

FIND, REFUND, SPARE = (tool(name, "Does it.", ["id"], id="integer") for name in ("find", "refund", "spare"))
CASES = [{"id": str(number), "message": "Find it", "tool": "find", "arguments": {"id": 1}} for number in range(10)]


def scored(tools, answers=(), cases=CASES):
    """Each case is answered rightly, unless `answers` says otherwise."""
    right = [{"id": case["id"], "tool": case["tool"], "arguments": {"id": 1}} for case in cases]
    lines = [each | dict(answers).get(each["id"], {}) for each in right]
    return score(write_lines(*lines), cases=write_lines(*cases), catalogs=[write_lines({"tools": tools})])


def test_a_changed_or_removed_tool_needs_a_case():
    before, reworded = scored([FIND, REFUND, SPARE]), tool("refund", "Pays back.", ["id"], id="integer")
    assert failures([before, scored([FIND, REFUND, SPARE, tool("new", "New.")])], 0.9, 0) == []
    [why] = failures([before, scored([FIND, reworded])], 0.9, 0)
    assert why.startswith("No case expects refund and spare")
    cases = [*CASES, {"id": "r", "message": "Refund it", "tool": "refund"}]
    assert failures([before, scored([FIND, reworded, SPARE], cases=cases)], 0.9, 0) == []


def test_falling_arguments_fail_while_every_tool_is_right():
    before = scored([FIND])
    assert failures([before, scored([FIND], {"0": {"arguments": {"id": 2}}})], 0.5, 0.02) == [
        "Key arguments fell from 10 to 9 of the 10 cases checked in both runs."
    ]
    invalid = scored([FIND], {"0": {"arguments": {}}})
    assert [why.split(" fell")[0] for why in failures([before, invalid], 0.5, 0.02)] == [
        "Valid arguments",
        "Key arguments",
    ]
    assert failures([before, invalid], 0.5, 0.1) == failures([invalid, before], 0.5, 0) == []


def test_one_tool_that_stops_being_picked_fails_under_a_high_average():
    cases = [*CASES, *({"id": key, "message": "Refund it", "tool": "refund"} for key in "rs")]
    after = scored([FIND, REFUND], {key: {"tool": "find"} for key in "rs"}, cases)
    assert failures([scored([FIND, REFUND], cases=cases), after], 0.8, 0) == [
        "Every case of refund that was right is now wrong."
    ]


def test_the_store_says_which_tools_are_in_use(store):
    steps = [(name, {"id": 1}, {"state": "done"}) for name in ("find", "refund")]
    load(store, chat("c", "Find order 1 and refund it", *steps, tools=[FIND, REFUND, SPARE]))
    cases = write_lines(*CASES)
    with scripted_model(defaultdict(lambda: [calls("find", {"id": 1})])) as model:
        for name, tools in (("spare_gone", [FIND, REFUND]), ("refund_gone", [FIND, SPARE])):
            catalog = write_lines({"tools": tools})
            result = cli(
                "eval",
                "run",
                cases,
                "--catalog",
                catalog,
                "--model",
                "m",
                "--base-url",
                model.url,
                "--output",
                f"{name}.jsonl",
            )
            assert result.returncode == 0, result.stderr
    assert failures([score("spare_gone.jsonl")], 0.9, 0) == []
    gate = cli("eval", "score", "refund_gone.jsonl", "--fail-under", 0.9)
    assert gate.returncode == 1 and "Failed. No case expects refund," in gate.stdout
