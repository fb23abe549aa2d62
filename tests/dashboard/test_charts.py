import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest

from toolsift import charts
from toolsift.charts.style import PATTERN_COLOURS

CHARTS = {
    "call_distribution": lambda store: store.tools(),
    "calls_by_day": lambda store: store.call_trend(),
    "chain_diagram": lambda store: store.collapse().filter(kind="chain"),
    "confusion_heatmap": lambda store: store.confusions(),
    "definition_sizes": lambda store: store.definitions(),
    "findings_by_day": lambda store: store.rates_by_day(),
    "flaws_by_rule": lambda store: store.lint(),
    "latency_histogram": lambda store: store.latency(),
    "merge_savings": lambda store: store.collapse().filter(kind="merge"),
    "oversized_savings": lambda store: store.oversized(),
    "plan_waterfall": lambda store: store.plan(),
    "spend_by_day": lambda store: store.spend("day"),
    "spend_parts": lambda store: store.spend_breakdown(),
    "spend_ranking": lambda store: store.spend(),
    "unused_cost": lambda store: store.unused(),
    "worst_problems": lambda store: store.problems(),
}


@pytest.mark.parametrize("name", CHARTS)
def test_each_chart_draws_the_demo_and_an_empty_store(name, demo, store):
    draw = getattr(charts, name)
    assert draw(CHARTS[name](demo)).data
    assert draw(CHARTS[name](store)).to_json()


def test_the_distribution_keeps_every_call_in_its_bars(demo):
    head, tail, _ = charts.call_distribution(demo.tools(), top=5).data
    assert len(head.x) == 6
    assert sum(head.x) + sum(tail.x) == demo.coverage().calls


def test_the_waterfall_ends_where_the_plan_does(demo):
    steps = demo.plan()
    today, *changes, after = charts.plan_waterfall(steps).data[0].y
    assert today + sum(changes) == after == steps["tokens_after"][-1]


def test_a_pattern_has_one_colour_in_every_chart(demo):
    by_day, problems = charts.findings_by_day(demo.problems_by_day()), charts.worst_problems(demo.problems(), top=99)
    for figure in (by_day, problems):
        assert [bar.marker.color for bar in figure.select_traces({"type": "bar"})] == list(PATTERN_COLOURS.values())


def test_a_chart_by_day_shows_no_day_outside_its_data(demo):
    day = demo.call_trend()["day"][0]
    start, end = charts.calls_by_day(demo.call_trend(since=day, until=day)).layout.xaxis.range
    assert end - start == timedelta(days=1)


def test_labels_are_escaped_wrapped_and_kept_apart():
    names = ['<a href="x">go</a>', "2026", "2026", "long_" * 15]
    tools = pl.DataFrame({"tool_id": names, "calls": [4, 3, 2, 1], "tier": "head"})
    labels = charts.call_distribution(tools).layout.yaxis.ticktext
    assert labels[:3] == ('&lt;a href="x"&gt;go&lt;/a&gt;', "2026", "2026")
    assert labels[3].count("<br>") == 1 and labels[3].replace("<br>", "") == names[3]


def test_charts_need_no_streamlit():
    code = "import sys, toolsift.charts; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
