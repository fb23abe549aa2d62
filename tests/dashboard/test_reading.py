"""A reader keeps their place while spans arrive, and finds what they copied."""

import pytest
from playwright.sync_api import expect

import toolsift
from jobs_traces import talk
from traces import write_lines

pytestmark = pytest.mark.browser


def order(number):
    result = {"notes": [f"Note {n} of a long list" for n in range(9)], "order": {"order_id": number, "state": "sent"}}
    return ("get_order", {"order_id": number}, result)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = toolsift.open(tmp_path_factory.mktemp("reading") / "toolsift.duckdb")
    talks = (talk(day, *map(order, range(1000 + 20 * day, 1020 + 20 * day)), name=f"day-{day}") for day in range(9))
    store.ingest(write_lines(*talks, name=store.path.with_name("first.jsonl")))
    return store


@pytest.fixture(scope="module")
def visitor(store, serve, visit):
    return visit(serve(store.path))


def scrolled(visitor):
    return visitor.main.evaluate("main => Math.round(main.scrollTop)")


def test_a_conversation_stays_as_it_is_being_read(visitor, store):
    visitor.open("/conversation?id=day-1&call=12")
    panel = visitor.page.locator(".ts-step.focus details").last
    panel.locator("summary").click()
    place = scrolled(visitor)
    store.ingest(write_lines(talk(1, order(1), hour=13, name="day-1")))
    refresh = visitor.page.get_by_role("button", name="New data arrived")
    expect(refresh).to_be_visible()
    expect(visitor.answer).to_contain_text("20 calls")
    visitor.click(refresh)
    expect(visitor.answer).to_contain_text("21 calls")
    expect(refresh).to_be_hidden()
    expect(panel).to_have_attribute("open", "")
    assert scrolled(visitor) == place > 0


def test_pages_of_calls_join_up_and_back_returns_to_the_same_rows(visitor, store):
    def arguments():
        return visitor.rows.locator("td:nth-child(3)").all_inner_texts()

    visitor.open("/calls")
    first = arguments()
    visitor.click("Next")
    second = arguments()
    expect(visitor.rows.first).to_be_in_viewport()
    store.ingest(write_lines(talk(20, *map(order, range(7))), talk(7, order(8), hour=20)))
    expect(visitor.page.get_by_role("button", name="New data arrived")).to_be_visible()
    assert arguments() == second

    visitor.page.get_by_role("link", name="Next").scroll_into_view_if_needed()
    place = scrolled(visitor)
    visitor.click("Next")
    assert first + second + arguments()[:30] == [f"order_id: {number}" for number in range(1179, 1049, -1)]
    with visitor.redrawing():
        visitor.page.go_back()
    assert (arguments(), scrolled(visitor)) == (second, place)


def test_a_page_that_nobody_has_begun_to_read_follows_the_data(visitor, store):
    visitor.load("/calls?text=fresh")
    store.ingest(write_lines(talk(21, ("get_order", {"order_id": "fresh"}, "none"))))
    expect(visitor.answer).to_have_text("1 call matches.")


@pytest.mark.parametrize("copied", ['"order_id": 1003', "order_id: 1003", "order_id 1003"])
def test_copied_text_is_found_and_marked(visitor, copied):
    visitor.open("/calls")
    visitor.enter("Search", copied)
    expect(visitor.answer).to_have_text("1 call matches.")
    expect(visitor.rows.locator("mark")).to_contain_text(["1003", "1003"])
    visitor.click(visitor.rows.get_by_role("link"))
    expect(visitor.page.locator(".ts-step.focus mark").last).to_be_visible()


def test_a_new_query_has_its_own_order_and_the_window(visitor):
    def run(query):
        visitor.page.get_by_role("textbox", name="Query").fill(query)
        visitor.click(visitor.page.get_by_role("button", name="Run"))

    visitor.open("/sql?until=2026-06-01")
    run("select call_index from tool_calls where result like '%sent%' order by call_index")
    expect(visitor.rows).to_have_count(20)
    visitor.click("call_index")
    expect(visitor.rows.first).to_have_text("19")
    run("select call_index from tool_calls order by call_index")
    expect(visitor.rows.first).to_have_text("0")


def test_a_quiet_week_can_be_widened(visitor, store):
    visitor.open("/review")
    expect(visitor.main).to_contain_text("choose a longer period")
    visitor.choose("Period", "All the data")
    expect(visitor.main).to_contain_text(f"{store.coverage().calls} calls and")


def test_times_have_their_date_and_zone_and_a_phone_fits_a_call(visitor):
    visitor.open("/calls?timezone=Asia/Tokyo")
    expect(visitor.page.locator("th").first).to_have_text("Call (Asia/Tokyo)")
    visitor.page.set_viewport_size({"width": 390, "height": 800})
    visitor.open("/conversation?id=day-0&timezone=Asia/Tokyo")
    expect(visitor.page.locator(".ts-day")).to_have_text("2026-06-01 (Asia/Tokyo)")
    assert visitor.page.locator(".ts-sides dd").first.bounding_box()["width"] > 250
