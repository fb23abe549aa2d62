from random import Random

from jobs_traces import LOOKUP, NO_OP, WRITE
from toolsift_queries.review.chance import Share, gap_interval
from traces import chat, load

RARE = ("export_report", {}, {"rows": 3})


def test_tools_and_problems_are_ranked_by_how_their_conversations_end(store):
    lost = [chat(f"lost-{n}", "Move it.", LOOKUP, NO_OP, success=n < 2) for n in range(20)]
    moved = [chat(f"moved-{n}", "Move it.", LOOKUP, WRITE, success=n < 18) for n in range(20)]
    read = [chat(f"read-{n}", "Find it.", LOOKUP, success=n < 18) for n in range(20)]
    load(
        store, *lost, *moved, *read, chat("rare", "Export.", LOOKUP, RARE, success=False), chat("unknown", "Hi.", RARE)
    )
    counts = ["tool_id", "conversations", "failed", "other_conversations", "other_failed", "is_clear"]
    assert store.outcomes("problem")[counts].rows() == [("update_order", 20, 18, 41, 5, True)]
    # One failure in one is the widest gap and the weakest evidence. A tool that every conversation calls has no row.
    assert store.outcomes()[counts].rows() == [
        ("update_order", 40, 20, 21, 3, True),
        ("export_report", 1, 1, 60, 22, False),
    ]
    assert store.calls(tool="update_order", success="no").height == 20

    review = store.review()
    assert "90% of its conversations failed their task, against 12% of the others" in review.actions["evidence"][0]
    assert "association, not cause" in review.markdown()


def test_a_tool_is_not_blamed_for_the_weaker_agent_that_uses_it(store):
    weak = [chat(f"w{n}", "Go.", LOOKUP, *[RARE] * (n % 2), agent="weak", success=n % 10 < 2) for n in range(40)]
    load(store, *weak, *(chat(f"s{n}", "Go.", LOOKUP, agent="strong", success=True) for n in range(40)))
    assert store.outcomes()["tool_id", "gap"].rows() == [("export_report", 0)]


def test_scores_that_do_not_say_pass_or_fail_are_split_at_their_median(store):
    low = [chat(f"low-{n}", "Go.", LOOKUP, RARE, score=2 + n / 10) for n in range(10)]
    load(store, *low, *(chat(f"high-{n}", "Go.", LOOKUP, score=4 + n / 10) for n in range(10)))
    assert store.outcomes()["measure", "failed", "other_failed"].rows() == [("score", 10, 0)]
    assert "below the median" in store.review().markdown()


def test_without_outcomes_nothing_is_ranked(demo):
    assert demo.outcomes(agent="nobody").is_empty()


def test_the_interval_covers_the_true_gap_at_least_95_times_in_100():
    random = Random(4)

    def draw(rate, total):
        return Share(sum(random.random() < rate for _ in range(total)), total)

    intervals = [gap_interval(draw(0.5, 12), draw(0.2, 60)) for _ in range(2000)]
    assert 0.95 <= sum(low <= 0.3 <= high for low, high in intervals) / 2000 < 0.99
    assert gap_interval(Share(1, 1), Share(13, 100))[0] < 0
