"""The pages Plan, Collapse candidates and Lint, in a browser."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from toolsift_queries.planner.export import Export

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def url(serve, demo_path):
    return serve(demo_path)


def boxes(visitor):
    return visitor.page.locator(".st-key-steps").get_by_role("checkbox")


def test_steps_unticked_in_quick_succession_stay_unticked_and_out_of_the_export(url, visit, demo):
    visitor, skipped = visit(url), demo.plan()["step_id"][:3].to_list()
    figure = f"to {demo.plan(skip=skipped)['tokens_after'][-1]:,} tokens"

    def expect_them_unticked():
        expect(visitor.answer).to_contain_text(figure)
        expect(boxes(visitor).nth(3)).to_be_checked()
        for place in range(3):
            expect(boxes(visitor).nth(place)).not_to_be_checked()

    visitor.load("/plan")
    for number in (1, 2, 3):
        visitor.main.get_by_text(f"Step {number}", exact=True).click(force=True)
        visitor.page.wait_for_timeout(400)
    expect_them_unticked()

    for page in ("Lint", "Plan"):
        visitor.click(visitor.page.get_by_test_id("stSidebar").get_by_role("link", name=page))
    expect_them_unticked()
    visitor.load("/plan")  # A new session.
    expect_them_unticked()
    assert set(visitor.parameters()["skip"].split(",")) == set(skipped)

    visitor.click("Export")
    with visitor.page.expect_download() as download:
        visitor.main.get_by_role("button", name="The whole export").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        export = Export({name.partition("/")[2]: archive.read(name).decode() for name in archive.namelist()})
    assert sum(fate.fate == "deleted" for fate in export.fates) == 6
    assert not {fate.step_id for fate in export.fates} & set(skipped)
    assert json.loads(visitor.download("mapping.json")) == demo.planned(skip=skipped).mapping.to_dicts()


def test_a_link_sets_the_ticks_and_they_can_all_be_put_back(url, visit, demo):
    visitor = visit(url)
    visitor.load("/plan?skip=delete")
    expect(boxes(visitor).first).not_to_be_checked()
    visitor.click(visitor.page.get_by_test_id("stCheckbox").get_by_text("Delete ("))
    expect(boxes(visitor).first).to_be_checked()
    assert visitor.parameters() == {}
    visitor.click("Replay")
    expect(visitor.main).to_contain_text(demo.replay().sentence())


def test_a_chain_has_one_saving_and_its_counts_open_their_calls(url, visit, demo):
    visitor, candidates, steps = visit(url), demo.collapse(), demo.plan()
    assert dict(candidates.drop_nulls("step_id")["step_id", "tokens_saved"].rows()).items() <= set(
        steps["step_id", "tokens_saved"].rows()
    )
    chain, merge = (candidates.filter(kind=kind).row(0, named=True) for kind in ("chain", "merge"))
    visitor.load("/plan")
    expect(visitor.page.locator(".ts-plan-step", has_text=f"one tool, {chain['name']}")).to_contain_text(
        f"{chain['tokens_saved']:,} tokens a request"
    )
    for tab, row, column in (("chains", chain, "walks"), ("merges", merge, "calls")):
        visitor.open(f"/collapse?tab={tab}")
        expect(visitor.rows.first).to_contain_text(f"{row['tokens_saved']:,}")
        visitor.click(visitor.rows.first.get_by_role("link", name=f"{row[column]:,}", exact=True))
        expect(visitor.answer).to_contain_text(f"{row[column]:,} calls")


def test_steps_are_readable_on_a_phone(url, visit):
    visitor = visit(url)
    visitor.page.set_viewport_size({"width": 390, "height": 844})
    visitor.load("/plan")
    summary = visitor.page.locator(".ts-plan-step > div:nth-child(2)").first.bounding_box()
    assert 180 < summary["width"] <= 390 - summary["x"]


def test_severity_is_offered_and_sorted_by_rank(url, visit):
    visitor = visit(url)
    visitor.load("/lint")
    visitor.page.get_by_role("combobox", name="Severity").click()
    expect(visitor.page.get_by_role("option")).to_have_text(["Warning", "Note"])
