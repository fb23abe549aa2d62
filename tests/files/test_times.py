import pytest

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.times import parse_time

SECONDS = 1_773_480_600  # 2026-03-14T09:30:00Z


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-14T09:30:00Z",
        " 2026-03-14 09:30:00,000 ",
        "2026-03-14T11:30:00+02:00",
        "2026-03-14 09:30:00 +0000 UTC",
        "2026/03/14 09:30",
        "14.03.2026 09:30",
        "3/14/2026 9:30 AM",
        "Sat, 14 Mar 2026 09:30:00 GMT",
        "Sat Mar 14 2026 10:30:00 GMT+0100 (Central European Time)",
        "20260314093000",
        SECONDS,
        float(SECONDS),
        str(SECONDS * 10**3),
        SECONDS * 10**6,
        SECONDS * 10**9,
    ],
)
def test_spellings_of_one_moment(value):
    assert parse_time(value) == SECONDS * 10**9


def test_fractions_are_exact():
    assert parse_time("2026-03-14T09:30:00.123456789Z") == SECONDS * 10**9 + 123_456_789
    assert parse_time(SECONDS + 0.25) == SECONDS * 10**9 + 250_000_000


def test_the_zone_applies_only_where_no_offset_is_written():
    assert parse_time("2026-03-14 02:30", "America/Los_Angeles") == SECONDS * 10**9
    assert parse_time("2026-03-14T09:30Z", "America/Los_Angeles") == SECONDS * 10**9


@pytest.mark.parametrize("value", [None, "", 0, "0001-01-01T00:00:00Z"])
def test_no_time(value):
    assert parse_time(value) is None


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("03/04/2026", "day/month or month/day"),
        ("2026-03-14 09:30 CST", "abbreviation"),
        ("09:30", "ISO 8601"),
        ("March 2026", "ISO 8601"),
        (12.5, "ISO 8601"),
        (True, "ISO 8601"),
        ("9999-01-01", "2262"),
    ],
)
def test_what_is_not_settled_is_not_guessed(value, cause):
    with pytest.raises(BadRecord, match=cause):
        parse_time(value)
