import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import toolsift
from menus import MANUAL, by, catalog, decide, history, wordy
from traces import cli, load, tool

NAMES = ["check_stock", "quote_price", "get_forecast", "show_tides", "inspect_audit", "inspect_webhook", "list_moons"]
TOOLS = [tool(name, f"About {name.split('_')[1]}." + MANUAL * 6, **{name[:3] + name[-3:]: "string"}) for name in NAMES]
SHOP, SEA = ["check_stock", "quote_price"], ["get_forecast", "show_tides"]


def both_ways(names, count):
    return [names[:: 1 if n % 2 else -1] for n in range(count)]


@pytest.fixture(scope="module")
def shop_path(tmp_path_factory):
    """Two flows of 100 conversations. Two tools are rare, one is never called, and one sea run checks the stock."""
    shopping, sailing = both_ways(SHOP, 100), both_ways(SEA, 100)
    shopping[10], shopping[20], sailing[30] = ["inspect_audit"], ["inspect_webhook"], [*SEA, "check_stock"]
    with chdir(tmp_path_factory.mktemp("shop")):
        store = toolsift.open("shop.duckdb")
        load(store, *history(TOOLS, shopping, flow="shop"), *history(TOOLS, sailing, flow="sea", prefix="s"))
    return store.path


@pytest.fixture
def shop(shop_path):
    return toolsift.open(shutil.copy(shop_path, "toolsift.duckdb"))


def size(store, name):
    return store.definitions().filter(tool=name)["tokens"].item()


def test_steps_run_from_deleting_to_scoping_and_join_up(shop):
    steps = shop.plan()
    assert steps["kind"].to_list() == ["delete", "defer", "defer", "scope", "scope"]
    assert steps["tokens_before"][0] == sum(size(shop, name) for name in NAMES)
    assert steps["tokens_before"][1:].to_list() == steps["tokens_after"][:-1].to_list()


def test_a_deletion_replays_to_what_its_definition_cost(shop):
    step, unused = shop.plan().row(0, named=True), shop.unused().row(0, named=True)
    assert step["step_id"] == "delete:list_moons"
    assert step["replayed_tokens_saved"] == size(shop, "list_moons") * shop.coverage().requests
    assert step["replayed_saved_usd"] == pytest.approx(unused["saving_usd"])


def test_no_saving_is_counted_twice(shop):
    """With no round trip added, the steps together save exactly what the old menus cost less the new ones."""
    planned = shop.planned(skip=["defer"])
    requests = dict(shop.sql("select flow, count(*) from requests group by flow").rows())
    sizes = {name: size(shop, name) for name in NAMES}
    gone = {flow: set(NAMES) - set(planned.toolsets[flow]) for flow in requests}
    assert gone == {"shop": {"list_moons", *SEA}, "sea": {"list_moons", *SHOP}}
    saved = sum(count * sizes[name] for flow, count in requests.items() for name in gone[flow])
    assert planned.steps["replayed_tokens_saved"].sum() == saved


def test_a_skipped_step_keeps_its_row_and_saves_nothing(shop):
    whole, less = shop.plan(), shop.plan(skip=["delete:list_moons"])
    assert less["step_id"].to_list() == whole["step_id"].to_list()
    assert less.select("is_chosen", "tokens_saved", "replayed_tokens_saved").row(0) == (False, 0, 0)
    assert less["tokens_after"][-1] == whole["tokens_after"][-1] + size(shop, "list_moons")
    with pytest.raises(toolsift.ToolsiftError, match="Did you mean delete:list_moons"):
        shop.plan(skip=["delete:list_moon"])


def test_the_chosen_deferrals_share_the_cost_of_the_discovery_tools(shop):
    first, second = shop.plan().filter(kind="defer").to_dicts()
    assert all(0 < step["tokens_saved"] < size(shop, step["tools"][0]) for step in (first, second))
    alone = by(shop.plan(skip=[first["step_id"]]), "step_id")[second["step_id"]]
    assert 0 < alone["tokens_saved"] < second["tokens_saved"]
    assert second["round_trips_saved"] == -2


def test_the_long_tail_is_what_falls_below_its_break_even(shop):
    rows = by(shop.long_tail(), "tool")
    assert {name for name, row in rows.items() if row["verdict"] == "defer"} == {"inspect_audit", "inspect_webhook"}
    for row in rows.values():
        assert (row["use_share"] < row["break_even_share"]) == (row["resident_tokens"] > row["discovery_tokens"])
    assert rows["inspect_audit"]["use_share"] == 1 / 200
    find, invoke = shop.discovery_tools()
    assert "inspect_audit, inspect_webhook" in find["description"]
    assert invoke["inputSchema"]["required"] == ["name", "arguments"]


def test_a_tail_smaller_than_the_discovery_tools_stays(store):
    tools = [*TOOLS[:2], tool("get_moon", "The moon.")]
    load(store, *history(tools, [["get_moon"], *both_ways(SHOP, 199)]))
    assert set(store.long_tail()["verdict"]) == {"resident"}
    assert store.discovery_tools() == []


def test_the_mainstay_of_a_small_job_is_not_deferred(store):
    sailing = history(TOOLS, [["show_tides"]] * 10 + [["get_forecast"]] * 40, flow="sea", prefix="s")
    load(store, *history(TOOLS, both_ways(SHOP, 400), flow="shop"), *sailing)
    assert "20% of sea" in by(store.long_tail(), "tool")["show_tides"]["reason"]


def test_toolsets_follow_labels_and_count_who_would_have_gone_without(shop):
    rows = by(shop.toolsets(), "toolset")
    assert (rows["shop"]["left_out"], rows["shop"]["served_share"]) == (SEA, 1)
    assert (rows["sea"]["basis"], rows["sea"]["conversations"], rows["sea"]["served_share"]) == ("flow", 100, 0.99)
    assert rows["sea"]["tokens_after"] == sum(size(shop, name) for name in rows["sea"]["tools"])
    assert by(shop.plan(), "step_id")["scope:sea"]["conversations_lacking"] == 1


def test_toolsets_come_from_joint_use_where_there_are_no_labels(store):
    load(store, *history(TOOLS[:4], both_ways(SHOP, 70) + both_ways(SEA, 60)))
    rows = store.toolsets()
    assert rows.select("basis", "tools", "conversations").rows() == [("joint_use", SHOP, 70), ("joint_use", SEA, 60)]
    assert all("router" in summary for summary in store.plan()["summary"])


def test_tools_that_are_all_used_together_make_one_toolset(store):
    names = NAMES[:4]
    load(store, *history(TOOLS[:4], [[names[n % 4], names[(n + 1 + n // 4 % 3) % 4]] for n in range(240)]))
    assert store.toolsets().select("toolset", "left_out").rows() == [("all", [])]


def test_decisions_override_the_evidence(shop):
    decide(("list_moons", "keep"), ("inspect_audit", "keep"), ("check_stock", "delete"), ("show_tides", "defer"))
    planned = shop.planned()
    steps = by(planned.steps, "step_id")
    assert not {"list_moons", "inspect_audit"} & set(planned.steps["tools"].explode())
    assert all({"list_moons", "inspect_audit"} <= set(tools) for tools in planned.toolsets.values())
    assert (steps["delete:check_stock"]["is_decided"], steps["delete:check_stock"]["conversations_lacking"]) == (
        True,
        99,
    )
    assert steps["defer:show_tides"]["round_trips_saved"] == -200
    # The sea run that checks the stock lacked it already.
    assert steps["scope:sea"]["conversations_lacking"] == 0


def test_a_decided_merge_goes_into_the_tool_that_takes_over(shop):
    decide(("show_tides", "merge", "get_forecast"))
    planned = shop.planned()
    assert planned.steps.filter(kind="merge").select("step_id", "is_decided").rows() == [("merge:get_forecast", True)]
    row = by(planned.mapping, "tool")["show_tides"]
    assert (row["fate"], row["new_tool"], row["selector"], row["action"]) == (
        "merged",
        "get_forecast",
        "action",
        "show_tides",
    )
    assert "get_forecast" in planned.toolsets["sea"]
    assert "get_forecast" not in planned.toolsets["shop"]


def test_a_removed_tool_is_not_on_todays_menu(store):
    before = history(TOOLS[:3], both_ways(SHOP, 60), days=20)
    load(store, *before, *history(TOOLS[:2], both_ways(SHOP, 60), days=20, first_day=20, prefix="d"))
    planned = store.planned()
    assert planned.mapping["tool"].to_list() == SHOP
    assert planned.tokens_before == sum(size(store, name) for name in SHOP)


def test_a_filter_never_deletes_what_another_agent_uses(store):
    clerk = history(TOOLS[:4], both_ways(SHOP, 120), agent="clerk")
    load(store, *clerk, *history(TOOLS[:4], both_ways(SEA, 120), agent="pilot", prefix="p"))
    assert store.plan(agent="clerk").select("step_id", "tools").rows() == [("scope:clerk", SEA)]


def test_few_conversations_justify_no_step(store):
    load(store, *history(TOOLS, both_ways(SHOP, 10), flow="shop"), *history(TOOLS, [SEA], flow="sea", prefix="s"))
    assert store.plan().is_empty()
    assert not store.toolsets()["has_evidence"].any()


def test_an_unknown_price_is_not_zero_dollars(store):
    load(store, *history(TOOLS[:3], both_ways(SHOP, 120), model="house-model"))
    [step] = store.plan().to_dicts()
    assert (step["replayed_saved_usd"], step["is_cost_partial"]) == (None, True)
    assert "$" not in store.planned().sentence()


def test_a_catalog_alone_gets_merges_and_no_replay(store):
    load(store, catalog(wordy("get_order", "One order.", order_id="string"), wordy("list_orders", "All orders.")))
    [step] = store.plan().to_dicts()
    assert (step["step_id"], step["replayed_tokens_saved"], step["conversations_lacking"]) == (
        "merge:order_read",
        None,
        None,
    )
    assert step["tokens_saved"] == store.collapse()["tokens_saved"].item() > 0


def test_an_empty_store_answers_with_no_rows(store):
    for question in ("collapse", "kept_apart", "breadth", "long_tail", "toolsets", "plan", "lint"):
        answer = getattr(store, question)()
        assert answer.is_empty()
        assert all(column in getattr(store, question).__doc__ for column in answer.columns)
    assert "no menu to shrink" in store.planned().sentence()


def test_the_command_exports_the_chosen_steps(shop):
    done = cli("plan", "--skip", "defer", "--export", "menu", "--format", "json")
    assert done.returncode == 0, done.stderr
    assert [step["is_chosen"] for step in json.loads(done.stdout)] == [True, False, False, True, True]
    assert "1 conversation would have lacked a tool" in done.stderr
    assert "get_forecast" in json.loads(Path("menu/toolsets.json").read_text())["sea"]
    assert cli("plan", "--export", "menu/toolsets.json").returncode == 2


def test_an_unused_tool_that_takes_over_is_not_deleted(shop):
    decide(("show_tides", "merge", "list_moons"))
    assert shop.plan()["step_id"][0] == "merge:list_moons"
    assert "delete" not in shop.plan()["kind"]


def test_a_log_of_calls_with_a_catalog_gets_toolsets_and_no_replay(store):
    calls = [
        {"conversation": f"{agent}{number}", "agent": agent, "tool": name, "arguments": {}, "result": "fine"}
        for agent, names in (("clerk", SHOP), ("pilot", SEA))
        for number, run in enumerate(both_ways(names, 60))
        for name in run
    ]
    load(store, catalog(*TOOLS[:4]))
    load(store, *calls)
    planned = store.planned()
    assert planned.toolsets == {"clerk": SHOP, "pilot": SEA}
    assert planned.steps.select("replayed_tokens_saved", "conversations_lacking").rows() == [(None, 0)] * 2


def test_a_catalog_behind_a_dispatcher_saves_nothing(store):
    runs = [[("execute_tool", {"tool_name": SHOP[n % 2], "arguments": {}}, "fine")] for n in range(100)]
    load(store, catalog(*TOOLS), *history(None, [*runs, *[["think"]] * 60]))
    planned = store.planned()
    assert set(planned.steps["kind"]) <= {"delete"}
    assert (planned.tokens_before, planned.steps["tokens_saved"].sum(), store.collapse()["tokens_saved"].sum()) == (
        0,
        0,
        0,
    )
    assert "would save nothing" in planned.sentence()


def test_a_reworded_menu_keeps_the_weight_of_the_one_that_it_replaced(store):
    main, side = [TOOLS[0], TOOLS[1], TOOLS[6]], [TOOLS[2]]
    reworded = [tool("check_stock", "Count what is left."), *main[1:]]
    load(
        store,
        *history(main, both_ways(SHOP, 200)),
        *history(reworded, both_ways(SHOP, 15), days=3, first_day=40, prefix="r"),
        *history(side, [["get_forecast"]] * 43, days=43, prefix="s"),
    )
    offered_share = store.unused().filter(tool="list_moons")["offers"].item() / store.coverage().requests
    saved = by(store.plan(), "step_id")["delete:list_moons"]["tokens_saved"]
    assert saved == pytest.approx(size(store, "list_moons") * offered_share, abs=1)
