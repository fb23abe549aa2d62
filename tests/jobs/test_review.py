from datetime import date
from fractions import Fraction
from math import comb
from random import Random

import pytest

from agent_logs import claude, says
from jobs_traces import EXPORT, FIND, LOOKUP, MENU, NO_OP, UPDATE, WRITE, load_all, talk, week
from toolsift import ToolsiftError
from toolsift_queries.review.chance import Share, p_value, threshold
from toolsift_queries.review.weeks import Calendar
from traces import chat, load, tool, write_lines


def trends(review):
    return review.problems.select("tool_id", "trend", "conversations_before", "conversations").rows()


def writes(number, lost, total=40, **options):
    return week(number, NO_OP, count=lost, **options) + week(number, WRITE, count=total - lost, **options)


def test_change_is_told_from_noise(store):
    expected = [
        ("update_a", "new", 0, 12),
        ("update_b", "worse", 2, 15),
        ("update_c", "fixed", 12, 0),
        ("update_d", "better", 15, 2),
        ("update_e", "no clear change", 2, 5),
        ("update_f", "no clear change", 0, 1),
        ("update_g", "no clear change", 2, 0),
    ]

    def conversation(number, index):
        calls = [(name, {"id": name}, {"updated": int(index >= lost[number])}) for name, _, *lost in expected]
        return talk(7 * number + index % 7, *calls, menu=None)

    load(store, *(conversation(number, index) for number in (0, 1) for index in range(40)))
    assert trends(store.review()) == expected


def test_more_traffic_at_the_same_rate_is_not_worse(store):
    load_all(store, writes(0, 4, total=20), writes(1, 24, total=120))
    assert trends(store.review()) == [("update_order", "no clear change", 4, 24)]


def test_many_mistakes_in_one_conversation_count_once(store):
    burst = [("update_order", {"number": f"A{n}", "address": "x"}, {"updated": 0}) for n in range(30)]
    load_all(store, writes(0, 0), writes(1, 0), [talk(8, *burst)])
    review = store.review()
    assert trends(review) == [("update_order", "no clear change", 0, 1)]
    assert review.problems["findings"][0] == 30


def test_a_problem_that_returns_is_worse_and_not_new(store):
    load_all(store, writes(0, 1), writes(1, 0), writes(2, 12))
    assert trends(store.review()) == [("update_order", "worse", 0, 12)]


@pytest.mark.parametrize("later_call", [LOOKUP, ("update_order", None, None)], ids=["unused", "content off"])
def test_a_problem_that_could_not_have_shown_is_not_fixed(store, later_call):
    load_all(store, writes(0, 15), week(1, later_call, count=40))
    assert trends(store.review()) == [("update_order", "less seen", 15, 0)]


def test_the_default_is_the_last_complete_week(store):
    load_all(store, week(0, LOOKUP), week(1, LOOKUP), [talk(14, LOOKUP), talk(15, LOOKUP)])
    review = store.review()
    assert (review.first_day, review.last_day, review.is_complete) == (date(2026, 6, 8), date(2026, 6, 14), True)
    assert store.review("2026-W23").first_day == store.review("2026-06-03").first_day == date(2026, 6, 1)
    assert "The data does not cover this week whole." in store.review("2026-06-15").notes


def test_a_week_is_complete_without_days_that_are_always_quiet_but_not_before_it_ends():
    weekdays = [date(2026, 6, day) for day in range(1, 20) if date(2026, 6, day).weekday() < 5]
    assert Calendar(weekdays, today=date(2026, 6, 22)).default_week() == date(2026, 6, 15)
    assert Calendar(weekdays, today=date(2026, 6, 21)).default_week() == date(2026, 6, 8)
    assert Calendar(weekdays[:-1], today=date(2026, 6, 22)).default_week() == date(2026, 6, 8)


def test_weeks_are_those_of_the_time_zone(store):
    load_all(store, writes(0, 0, 7), writes(1, 0, 7), [talk(7, NO_OP, hour=2)])
    assert trends(store.review("2026-06-08")) == [("update_order", "no clear change", 0, 1)]
    in_california = store.review("2026-06-08", timezone="America/Los_Angeles")
    assert trends(in_california) == [("update_order", "no clear change", 1, 0)]
    assert in_california.problems["first_at"][0].hour == 19


def test_a_few_days_are_reviewed_without_a_comparison(store):
    load(store, talk(2, NO_OP), talk(3, WRITE))
    review = store.review()
    assert trends(review) == [("update_order", "not compared", None, 1)]
    assert not review.is_complete
    assert "The week before holds no tool calls, so nothing is compared." in review.notes


def test_a_rise_from_a_week_too_quiet_to_tell_is_not_called_no_change(store):
    load_all(store, [talk(3, WRITE)], writes(1, 11), [talk(15)], writes(3, 11))
    review = store.review("2026-06-08")
    assert trends(review) == [("update_order", "not compared", 0, 11)]
    assert review.headline.endswith("too little data to compare.")
    assert trends(store.review("2026-06-22")) == [("update_order", "not compared", None, 11)]


def test_records_without_times_are_reviewed_whole(store):
    load(store, chat("a", "Move it.", NO_OP), chat("b", "Move it.", WRITE))
    review = store.review()
    assert (review.first_day, review.headline) == (None, "1 problem, from 1 mistake.")
    assert review.actions["title"].to_list() == ["Make update_order say when it changed nothing"]


def test_unchecked_calls_are_not_called_clean(store):
    load_all(store, week(0, ("update_order", None, None)))
    assert store.review().headline == "No call could be checked for problems."


def test_an_empty_store_and_a_catalog_alone(store):
    assert store.review().headline == "No tool calls to review."
    load(store, {"tools": MENU})
    assert "No tool calls to review." in store.review().html()
    assert store.postmortem().bad_call is None
    assert store.decisions().is_empty()


def test_another_period_is_compared_with_one_as_long(store):
    load_all(store, *(writes(number, lost, 20) for number, lost in enumerate([0, 0, 6, 6])))
    assert trends(store.review(since="2026-06-15", until="2026-06-28")) == [("update_order", "new", 0, 12)]


def test_an_unclear_period_is_refused(store):
    for asked in (
        {"week": "soon"},
        {"week": "0001-01-01"},
        {"week": "2026-W23", "since": "7d"},
        {"until": "2026-06-07"},
    ):
        with pytest.raises(ToolsiftError, match="week"):
            store.review(**asked)


def test_changes_to_the_menu_model_and_version(store):
    reworded = tool("find_order", "Find an order by its number. Never pass a name.", number="string", shop="string")
    menu = [reworded, UPDATE, tool("refund_order", "Refund an order.")]
    load_all(store, week(0, LOOKUP, count=14, version="1"), week(1, LOOKUP, menu=menu, version="2", model="gpt-4.1"))
    assert store.review().changes.select("summary", "detail").rows() == [
        ("Model gpt-4.1 came into use, after gpt-4o", None),
        ("Service version 2 came into use, after 1", None),
        ("export_report removed", None),
        ("find_order reworded", 'It now says "Never pass a name". Parameters added: shop.'),
        ("refund_order added", None),
    ]
    assert store.changes(until="2026-06-07").is_empty()


def test_menus_that_take_turns_are_not_changes(store):
    rare = [talk(day, LOOKUP, menu=[FIND, EXPORT], hour=1) for day in (0, 6, 12)]
    load_all(store, *(week(number, LOOKUP, count=14, menu=[FIND, UPDATE]) for number in range(3)), rare)
    assert store.changes(since="2026-06-02").is_empty()


def test_a_tool_that_comes_back_is_removed_and_added(store):
    load_all(store, *(week(n, LOOKUP, count=21, menu=[FIND] if n == 1 else [FIND, EXPORT]) for n in range(3)))
    assert store.changes()["summary"].to_list() == ["export_report removed", "export_report added"]
    assert store.removed_calls().is_empty()


def test_dated_catalogs_show_changes_where_no_request_does(store):
    store.ingest([write_lines({"tools": MENU})], server="shop", at="2026-06-01")
    store.ingest([write_lines({"tools": [FIND, UPDATE]})], server="shop", at="2026-06-08")
    store.ingest([write_lines({"tools": [tool("read_page", "Read a page.")]})], server="wiki", at="2026-06-09")
    assert store.changes()["summary"].to_list() == ["shop/export_report removed", "Server wiki added, with 1 tool"]


def test_a_catalog_taken_late_is_not_a_new_server(store):
    store.ingest([write_lines({"tools": [EXPORT]})], server="reports", at="2026-06-01")
    store.ingest([write_lines({"tools": [FIND]})], server="shop", at="2026-06-09")
    load_all(store, week(0, LOOKUP, menu=None), week(1, LOOKUP, menu=None))
    assert store.changes().is_empty()


def test_a_tool_gets_one_item_and_a_failing_test_gets_none(store):
    missing = ("update_order", {}, "Error: invalid arguments")
    tests = ("run_shell", {"command": "pytest"}, "Exit code 1\nFAILED test_a.py::test_total - AssertionError")
    load(store, *(chat(f"c{n}", "Move it.", missing, NO_OP, tests) for n in range(3)))
    review = store.review()
    assert review.actions["title", "also"].rows() == [
        ("Make update_order say when it changed nothing", "Bad arguments to update_order (3 conversations).")
    ]
    assert "run_shell" in review.problems["tool_id"]


def test_an_idle_server_and_an_oversized_result_are_among_the_things_to_do(store):
    wiki = [tool(f"read_{noun}", f"Read a {noun} of the wiki. " * 20) for noun in ("page", "table", "image")]
    store.ingest([write_lines({"tools": wiki})], server="wiki", at="2026-05-01")
    store.ingest([write_lines({"tools": [FIND]})], server="shop", at="2026-05-01")
    long = ("find_order", {"number": "A1"}, {"number": "A1", "history": [f"event {n}" for n in range(3000)]})
    load_all(
        store,
        *(week(n, LOOKUP, count=70, menu=[FIND, *wiki]) for n in range(6)),
        week(5, long, count=2, menu=[FIND, *wiki], tokens=20_000),
    )
    assert set(store.review().actions["title"]) == {"Turn off wiki", "Shorten the results of shop/find_order"}


def test_what_moved_spend_adds_up(store):
    load_all(store, week(0, LOOKUP, count=10), week(1, LOOKUP, count=15, model="gpt-4o-mini"))
    review = store.review()
    moved = {row["cause"]: row for row in review.spend_movers.to_dicts()}
    assert moved["Conversations"]["change_tokens"] == 5 * 2 * 1010
    assert review.spend_movers["change_tokens"].sum() == pytest.approx(5 * 2 * 1010, abs=2)
    dollars = review.spend.request_usd - review.spend_before.request_usd
    assert review.spend_movers["change_usd"].sum() == pytest.approx(dollars)
    assert review.spend_movers["cause"][0].startswith("Dollars a million tokens")


def test_spend_without_a_price_moves_no_dollars(store):
    load_all(store, week(0, LOOKUP), week(1, LOOKUP, count=9, model="home-made"))
    review = store.review()
    assert review.spend_movers["change_usd"].to_list() == [None] * 5
    assert "in dollars" not in review.spend_sentence


def test_the_exact_test_agrees_with_counting():
    random = Random(1)
    for _ in range(200):
        shares = [Share(random.randint(0, total), total) for total in (random.randint(1, 60), random.randint(1, 60))]
        low, high = sorted(shares, key=lambda share: share.rate)
        hurt = low.hurt + high.hurt
        ways = sum(comb(high.total, n) * comb(low.total, hurt - n) for n in range(high.hurt, hurt + 1))
        assert p_value(*shares) == pytest.approx(min(1, 2 * Fraction(ways, comb(low.total + high.total, hurt))))


def test_weeks_that_differ_by_chance_alone_seldom_show_a_change():
    random = Random(2)

    def draw():
        return Share(sum(random.random() < 0.08 for _ in range(100)), 100)

    reviews = [[p_value(draw(), draw()) for _ in range(20)] for _ in range(200)]
    assert sum(min(tests) <= threshold(tests) for tests in reviews) <= 0.05 * len(reviews)


def test_a_clients_own_tool_is_mended_through_the_agents_instructions(store):
    lines = []
    for number, name in enumerate(["Edit", "mcp__notes__edit"] * 2):
        refusal = {"type": "tool_result", "tool_use_id": f"m{number}-{name}", "is_error": True}
        answer = [refusal | {"content": "Missing required parameter: path"}]
        lines += [says(f"m{number}", name, session=f"s{number}"), claude("user", answer, session=f"s{number}")]
    load(store, *lines)
    fixes = {ids[0]: fix for ids, fix in store.review().actions["tool_ids", "fix"].rows()}
    assert "Edit is built into the client" in fixes.pop("Edit")
    assert ["built into" in fix for fix in fixes.values()] == [False]
