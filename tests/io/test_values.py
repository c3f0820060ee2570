from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.parsing.actions import as_actions
from ripplecast.io.parsing.numbers import as_counts, as_numbers
from ripplecast.io.parsing.times import parse_moment
from ripplecast.io.parsing.values import as_ids
from ripplecast.io.report import ReadReport
from tests.io.logs import NINE, event_table


def epoch(*times, **options):
    table = event_table(pl.DataFrame({"cascade": "p", "time": times}), strict=True, **options)
    return (table["time"].dt.epoch("us") / 1e6).to_list()


@pytest.mark.parametrize(
    "time",
    [
        *("2026-03-04T01:00:00Z", "2026-03-04T09:00:00+08:00", "2026-03-03 20:00:00.000-0500"),
        *(
            "2026-03-04T06:30:00+05:30",
            "2026-03-04 01:00:00 UTC",
            "2026-03-04 09:00:00",
            " 2026-03-04 09:00 ",
        ),
        *(
            "2026/3/4 9:00",
            "2026年3月4日 9时00分",
            "2026年03月04日 上午9:00",
            "04.03.2026 09:00",
            "2026.3.4 9:00",
        ),
        *("2026-03-03 20:00:00 EST", "March 3, 2026 6:00 PM PDT", "2026-03-04 11:00 AEST"),
        *("Wed Mar 04 09:00:00 +0800 2026", "Wed, 04 Mar 2026 01:00:00 GMT", "March 4, 2026 9:00 AM"),
        *(
            "4 March 2026 09:00",
            "04-Mar-26 09:00",
            "20260304090000",
            "20260304T010000Z",
            "２０２６/３/４ ９：００",
        ),
        *(
            "Wed Mar 04 2026 09:00:00 GMT+0800 (China Standard Time)",
            "1772586000",
            "1772586000000",
            "1.772586e9",
        ),
        *(NINE, NINE * 10**3, NINE * 10**6, NINE * 10**9, float(NINE), datetime(2026, 3, 4, 9)),
        datetime(2026, 3, 4, 1, tzinfo=UTC),
    ],
)
def test_every_spelling_gives_the_same_moment(time):
    assert epoch(time, timezone="Asia/Shanghai") == [NINE]
    assert parse_moment(time, "Asia/Shanghai") == NINE * 10**6


def test_spellings_and_offsets_may_be_mixed():
    times = ("2026-03-04T01:00:00.25Z", "2026-03-04T09:00:01+08:00", "2026/3/4 1:00:02 AM", "1772586003")
    assert epoch(*times) == [NINE + 0.25, NINE + 1, NINE + 2, NINE + 3]
    assert epoch("2026-03-04 01:00:00", "2026-03-04 09:00:00+08") == [NINE, NINE]
    assert epoch("2026/3/4 12:00 AM", "2026/3/4 12:00 PM") == [NINE - 3600, NINE + 11 * 3600]


def test_day_and_month_are_settled_by_any_date_in_the_log_or_by_the_option():
    assert epoch("04/03/2026 01:00", "14/03/2026 01:00")[0] == NINE
    assert epoch("3/4/26 01:00", "3/14/26 01:00")[0] == NINE
    assert epoch("03/04/2026 01:00", dates="month-first") == [NINE]
    assert epoch("26/03/04 01:00", dates="year-first") == [NINE]
    assert epoch("03/03/2026 01:00") == [NINE - 86_400]
    for times in (["26/03/04 01:00"], ["13/03/2026", "03/13/2026"]):
        with pytest.raises(rc.RipplecastError, match="dates="):
            epoch(*times)


def test_daylight_time_is_followed_and_its_repeated_hour_is_not_guessed():
    before, after = epoch("2026-03-29 01:30", "2026-03-29 03:30", timezone="Europe/Berlin")
    assert after - before == 3600
    with pytest.raises(rc.RipplecastError, match=r"row 2.*twice.*repeated_hour="):
        epoch("2026-10-25 01:30", "2026-10-25 02:30", timezone="Europe/Berlin")
    late = datetime(2026, 10, 25, 2, 30, tzinfo=timezone(timedelta(hours=1))).timestamp()
    assert epoch("2026-10-25 02:30:00", timezone="Europe/Berlin", repeated_hour="latest") == [late]


def test_spreadsheet_days_and_rounded_epochs_are_not_guessed():
    with pytest.raises(rc.RipplecastError, match="numeric_times="):
        epoch(46085.375)
    assert epoch(46085.375, numeric_times="excel", timezone="+08:00") == [NINE]
    with pytest.raises(rc.RipplecastError, match="rounded"):
        epoch("1.77259E+12")


@pytest.mark.parametrize("posted", [46085.375, "46085.375", "2026-03-04 09:00", NINE])
@pytest.mark.parametrize(
    ("name", "time", "age"),
    [
        ("time", 46085.5, 10_800),
        ("time", "2026-03-04 12:00", 10_800),
        ("time", 40_000, 40_000),
        ("delay", 46_085, 46_085),
    ],
)
def test_the_time_of_the_post_shows_whether_numbers_are_spreadsheet_days(posted, name, time, age):
    log = rc.read(pl.DataFrame({"cascade": "p", "post_time": [posted], name: time}), timezone="+08:00")
    assert (log.start[0], log.age.tolist()) == (NINE * 10**6, [0, age])


@pytest.mark.parametrize(
    "time", ["03-14 09:00", "3月14日9:00", "3/14 9:00", "14/3 9:00", "Mar 14, 9:00 AM", "14 March at 09:00"]
)
def test_a_date_without_a_year_is_the_first_after_its_post(time):
    log = rc.read(pl.DataFrame({"cascade": "p", "post_time": "2025-12-14 09:00", "Time": [time]}))
    assert log.age.tolist() == [0, 90 * 86_400]


def test_a_zero_among_epoch_times_is_no_time_rather_than_a_post_in_1970():
    report = ReadReport()
    table = event_table(pl.DataFrame({"cascade": "p", "time": [0, *range(NINE, NINE + 9)]}), report=report)
    assert (len(table), report.unusable) == (9, 1)


def test_a_date_column_and_a_time_column_are_joined():
    table = event_table(pl.DataFrame({"cascade": "p", "Date": "2026/3/4", "Time": "1:00"}))
    assert table["time"].dt.epoch("s").to_list() == [NINE]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (
            ["1,200", "1e+05", "1.2万", "3k", "10万+", " 7 ", "1 200", "n/a"],
            [1200, 1e5, 12e3, 3e3, 1e5, 7, 1200, None],
        ),
        (["1.200", "95"], [1200, 95]),
        (["1.250", "95.5"], [1.25, 95.5]),
        (["1.234.567", "1.200"], [1234567, 1200]),
    ],
)
def test_counts(written, meant):
    assert as_counts(pl.Series(written)).to_list() == meant


def test_a_mark_is_read_as_the_rest_of_its_column_shows_or_not_at_all():
    assert as_numbers(pl.Series(["1,234", "0,5"])).to_list() == [1.234, 0.5]
    assert as_numbers(pl.Series(["1,234", "0.5"])).to_list() == [1234, 0.5]
    for unclear in (["1,234", "5"], ["3.000", "60"]):
        with pytest.raises(rc.RipplecastError, match="thousands or decimals"):
            as_numbers(pl.Series(unclear))


def test_ids_lose_their_padding_and_nothing_else():
    written = [
        "17.0",
        " 17",
        "17\t",
        '="17"',
        "'17",
        "１７",
        "1e+05",
        "007",
        "17.5",
        "NA",
        "12e45",
        "a+b",
        " ",
        "NULL",
    ]
    meant = ["17"] * 6 + ["100000", "007", "17.5", "NA", "12e45", "a+b", None, None]
    assert as_ids(pl.Series(written)).to_list() == meant
    assert as_ids(pl.Series([17.0, float("nan"), 5271000000000001.0])).to_list() == [
        "17",
        None,
        "5271000000000001",
    ]


@pytest.mark.parametrize("ids", [["5.271E+15"], ["2.028998e+18"], ["2,029E+18"], [2.028998e18]])
def test_rounded_ids_are_refused(ids):
    with pytest.raises(rc.RipplecastError, match="rounded"):
        as_ids(pl.Series(ids))


def test_action_words():
    words = pl.Series(["POST", " Retweet", "转发", "阅读", "原创", "like", "unfollow"])
    assert as_actions(words).to_list() == ["post", "share", "share", "view", "post", "like", None]


@pytest.mark.parametrize(
    ("time", "zone", "told"),
    [
        ("2026-03-04 09:00:00", None, 1),
        ("2026/3/4 9:00", None, 1),
        (datetime(2026, 3, 4, 9), None, 1),
        ("2026/3/4 9:00", "UTC", 0),
        ("2026/3/4 9:00 +0800", None, 0),
        ("2026-03-04T09:00:00Z", None, 0),
        (NINE, None, 0),
    ],
)
def test_the_user_is_told_once_when_utc_was_assumed(caplog, time, zone, told):
    rc.read(pl.DataFrame({"cascade": "p", "time": [time], "post_time": [time]}), timezone=zone)
    assert caplog.text.count("`timezone`") == told
