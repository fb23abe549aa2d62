import json
from pathlib import Path

import pytest
from pytest import approx

import toolsift
from traces import call_span, chat, cli, load, otlp, request_span, tool, write_lines

DAY = 86_400
HELLO = [{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}]


def traffic(offered, called=("busy",), *, days=range(40), agent="main", history=HELLO, each_day=3, **options):
    """Conversations of one request each, that offers these tools and calls those."""
    menu = offered and [tool(name, "Does a job.") if isinstance(name, str) else name for name in offered]
    spans = []
    for day in days:
        for n in range(each_day):
            trace = int.from_bytes(f"{agent[:4]}{day}.{n}".encode())
            calls = [(f"{trace}{name}", name, {}) for name in called]
            extra = {"gen_ai.agent.name": agent}
            at = day * DAY + n
            spans.append(
                request_span(
                    1, trace=trace, at=at, calls=calls, tools=menu, history=history, tokens=900, extra=extra, **options
                )
            )
    return otlp(*spans)


def catalog(*names):
    return {
        "tools": [{"name": name, "description": "Does a job.", "inputSchema": {"type": "object"}} for name in names]
    }


def verdicts(store, **filters):
    return dict(store.unused(**filters).select("tool_id", "verdict").rows())


def with_settings(text):
    Path("toolsift.toml").write_text(f"[unused]\n{text}")
    return toolsift.open("toolsift.duckdb")


def test_a_tool_idle_for_long_enough_is_deleted(store):
    load(store, traffic(["busy", "idle"]))
    [row] = store.unused().to_dicts()
    assert (row["tool"], row["verdict"], row["offers"], row["observed_days"]) == ("idle", "delete", 120, 40)
    assert row["reason"] == "0 calls in 40 observed days and 120 conversations."
    assert row["saving_tokens"] == 120 * row["tokens_per_request"]
    assert row["saving_usd"] == approx(row["saving_tokens"] * 2.5e-6)
    assert row["max_call_rate"] == approx(3 / 120, rel=0.02)


def test_a_size_is_the_mean_over_models(store):
    load(store, traffic(["busy", "idle"], days=[0]), traffic(["busy", "idle"], days=[1], model="claude-sonnet-4-5"))
    row = store.unused().row(0, named=True)
    assert row["tokens_per_request"] == approx(row["saving_tokens"] / row["offers"], abs=0.5)


def test_sampling_widens_the_doubt(store):
    load(store, traffic(["busy", "idle"]))
    row = with_settings("sample_rate = 0.1").unused().row(0, named=True)
    assert (row["verdict"], row["sample_rate"]) == ("too little evidence", 0.1)
    assert row["max_call_rate"] > 0.2


@pytest.mark.parametrize("logged", ["mcp__tracker__get_task", "tracker.get_task", "tracker_get_task"])
def test_a_prefixed_call_is_a_use(store, logged):
    load(store, catalog("get_task", "idle"), server="tracker")
    load(store, traffic(None, [logged]))
    assert verdicts(store) == {"tracker/idle": "delete"}


@pytest.mark.parametrize("logged", ["get_task", "jira-prod:get_task", "getTask", "mcp__alias__get_task"])
def test_a_call_that_may_be_the_tool_keeps_it(store, logged):
    load(store, catalog("get_task"), server="tracker")
    load(store, catalog("get_task"), server="planner")
    load(store, traffic(None, [logged]))
    assert set(verdicts(store).values()) == {"too little evidence"}
    assert "tracker/get_task" in store.unmatched()["may_be"].item()


def test_a_longer_word_is_another_tool(store):
    load(store, catalog("search"), server="wiki")
    load(store, traffic(None, ["WebSearch", "research"]))
    assert verdicts(store) == {"wiki/search": "delete"}


def test_same_named_tools_of_two_servers_stay_apart(store):
    load(store, traffic(["mcp__a__search", "mcp__b__search"], ["mcp__a__search"]))
    assert verdicts(store) == {"mcp__b__search": "delete"}


def test_a_dispatched_call_is_a_use(store):
    load(store, catalog("get_task", "idle"), server="tracker")
    load(store, chat("c", "Go", ("execute-tool", {"tool_name": "get_task"}, "a task"), tools=[tool("execute-tool")]))
    assert verdicts(store) == {"tracker/idle": "too little evidence"}
    assert store.tools().select("tool", "calls", "dispatched_calls", "conversations").rows() == [
        ("get_task", 1, 1, 1),
    ]


def test_a_dispatcher_with_hidden_arguments_may_have_run_anything(store):
    load(store, catalog("get_task", "execute_tool"))
    load(store, traffic(None, []), otlp(call_span(1, "execute_tool")))
    assert verdicts(store) == {"get_task": "too little evidence"}


def test_a_filter_never_deletes_what_others_use(store):
    menu = ["busy", "theirs", "idle"]
    load(store, traffic(menu), traffic(menu, ["theirs"], agent="other", model="gpt-4.1"))
    assert verdicts(store, agent="main") == {"idle": "delete", "theirs": "remove from this agent's menu"}
    assert verdicts(store, model="gpt-4o") == {"idle": "delete", "theirs": "keep"}


def test_calls_in_different_conversations_all_count(store):
    load(store, *(chat(name, "Go", (name, {}, "done"), tools=[tool(each) for each in "abc"]) for name in "abc"))
    assert store.unused().is_empty()


def test_a_long_window_over_little_data_says_so(store):
    load(store, traffic(["busy", "idle"], days=range(9)), traffic(["busy", "idle", "new"], days=range(9, 12)))
    assert verdicts(store, since="90d") == {"idle": "too little evidence", "new": "too new"}
    assert "0 calls in 12 observed days" in store.unused(since="90d").filter(tool="idle")["reason"].item()


def test_a_record_from_the_future_changes_no_verdict(store):
    load(store, traffic(["busy", "idle"]), traffic(["busy"], days=[26_700]))
    assert verdicts(store, since="90d") == verdicts(store) == {"idle": "delete"}


def test_days_follow_the_time_zone(store):
    load(store, traffic(["busy", "idle"], days=[0, 0.25]))  # 20:26 UTC, and 02:26 on the next day.
    assert store.unused()["observed_days"].item() == 2
    assert store.unused(timezone="America/Los_Angeles")["observed_days"].item() == 1


def test_calls_outside_the_window_keep_a_tool_while_they_are_recent(store):
    menu = ["busy", "monthly", "ancient"]
    load(store, traffic(menu, ["ancient"], days=[-100]), traffic(menu, ["monthly"], days=[-5]), traffic(menu))
    assert verdicts(store, since="40d") == {"ancient": "delete", "monthly": "keep"}
    assert verdicts(store, until="2026-03-01")["busy"] == "keep"


def test_an_undated_call_blocks_a_deletion(store):
    load(store, traffic(["busy", "idle"]), chat("c", "Go", ("idle", {}, "done")))
    assert verdicts(store, since="90d") == {"idle": "keep"}


def test_requests_that_could_not_show_a_call_are_no_evidence(store):
    load(store, traffic(["busy", "idle"]), traffic(["idle"], [], agent="quiet", history=None))
    assert store.unused().select("verdict", "doubt").row(0) == ("too little evidence", "no_content")


def test_a_tool_that_was_dropped_is_not_deleted_again(store):
    load(store, traffic(["busy", "idle"]), traffic(["busy"], days=[40]))
    assert verdicts(store) == {"idle": "no longer offered"}


def test_a_tool_of_an_occasional_menu_is_still_offered(store):
    load(store, traffic(["busy", "idle"], days=range(0, 80, 2)), traffic(["busy"], days=range(1, 80, 2)))
    assert verdicts(store) == {"idle": "delete"}


def test_a_tool_that_the_newest_catalog_lacks_is_no_longer_offered(store):
    load(store, catalog("busy", "idle"), server="s", at="2026-05-01")
    load(store, traffic(None))
    load(store, catalog("busy"), server="s", at="2026-07-20")
    assert verdicts(store) == {"s/idle": "no longer offered"}


def test_a_log_of_one_servers_calls_judges_that_server_alone(store):
    load(store, catalog("busy", "idle"), server="logged")
    load(store, catalog("other"), server="unlogged")
    load(store, otlp(*(call_span(1, "busy", {}, "ok", trace=n + 1, at=n * DAY / 3) for n in range(120))))
    assert verdicts(store) == {"logged/idle": "delete", "unlogged/other": "too little evidence"}


def test_consequential_tools_are_left_to_a_person(store):
    marked = {"name": "settle", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": True}}
    menu = ["busy", "rollbackDeploy", "delete_repo", "list_rollbacks", "export_audit", "restore", marked]
    load(store, traffic(menu), traffic(menu, ["restore"], days=[40], each_day=1))
    store = with_settings('pinned = ["export_*"]')
    assert [name for name, verdict in verdicts(store).items() if verdict != "keep"] == ["list_rollbacks"]
    assert sorted(store.consequential().select("tool", "consequence", "calls").rows()) == [
        ("delete_repo", "destructive", 0),
        ("export_audit", "pinned", 0),
        ("restore", "recovery", 1),
        ("rollbackDeploy", "recovery", 0),
        ("settle", "destructive", 0),
    ]


def test_a_tool_called_only_by_mistake_is_listed(store):
    menu = [tool("get_invoice", "Get an invoice.", id="string"), tool("get_order", "Get an order.", id="string")]
    wrong = ("get_invoice", {"id": "ORD-7"}, {"error": "ORD-7 is not an invoice. Use get_order instead."})
    load(
        store,
        chat(
            "c", "Where is ORD-7?", wrong, ("get_order", {"id": "ORD-7"}, {"id": "ORD-7", "state": "sent"}), tools=menu
        ),
    )
    assert store.mistaken().select("tool", "intended_tools").rows() == [("get_invoice", ["get_order"])]


def test_the_distribution_of_calls(store):
    names = ["head"] * 8 + ["tail"] * 2
    spans = [
        call_span(
            n + 1,
            name,
            {"action": "get" if n else "set"},
            "fine",
            trace=n % 2 + 1,
            seconds=n + 1,
            error="boom" if n == 9 else None,
        )
        for n, name in enumerate(names)
    ]
    load(store, otlp(*spans))
    columns = ("tool", "calls", "cumulative_share", "tier", "conversations", "error_rate", "median_ms", "p95_ms")
    assert store.tools().select(columns).rows() == [
        ("head", 8, 0.8, "head", 2, 0, 4_500, 8_000),
        ("tail", 2, 1.0, "tail", 2, 0.5, 9_500, 10_000),
    ]
    assert store.tools(by_action=True).select("tool", "action", "calls", "conversations").rows() == [
        ("head", "get", 7, 2),
        ("tail", "get", 2, 2),
        ("head", "set", 1, 1),
    ]


def test_each_version_of_a_definition_has_its_dates(store):
    load(store, traffic([tool("busy", "Old.")], days=[0, 1]), traffic([tool("busy", "New and longer.")], days=[2]))
    versions = store.definitions(every_version=True).sort("version")
    assert versions.select("description", "offers", "is_latest").rows() == [
        ("Old.", 6, False),
        ("New and longer.", 3, True),
    ]
    assert [moment.day for moment in (*versions["first_offered_at"], *versions["last_offered_at"])] == [28, 30, 29, 30]
    assert store.definitions().select("prose_tokens", "family").row(0) == (4, "openai")


def test_the_commands_say_what_cannot_be_known(store):
    store.ingest([write_lines(chat("c", "Go", ("busy", {}, "done")))])
    assert "cannot be known" in cli("unused").stderr
    assert "1 of 1 called tool took 100% of 1 call" in cli("tools").stderr
    load(store, catalog("idle"))
    done = cli("unused", "--format", "json")
    assert "Called but in no tool list: busy" in done.stderr
    assert [row["tool"] for row in json.loads(done.stdout)] == ["idle"]
    assert "busy" in cli("unused", "--list", "unmatched").stdout
    assert "idle" in cli("tools", "--versions").stdout


def test_the_median_lies_between_the_middle_two(store):
    durations = (66, 79, 117, 146)
    load(store, otlp(*(call_span(n, "read", seconds=ms / 1000) for n, ms in enumerate(durations, 1))))
    assert store.tools()["median_ms"].item() == 98


def test_a_conversation_counts_in_every_window_that_holds_a_call_of_it(store):
    load(store, otlp(*(call_span(n + 1, "read", trace=n % 2 + 1, at=n // 2 * DAY) for n in range(4))))
    assert store.tools()["conversations"].item() == store.tools(since="2026-05-29")["conversations"].item() == 2
