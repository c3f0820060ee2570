import json

import pytest

import ripplecast as rc
from ripplecast.io.formats.documents import records_in
from ripplecast.io.write import flatten
from ripplecast.live.feeds.batches import parse_events

GOOD = [{"cascade": "a", "time": f"2026-03-04 09:0{k}", "user": f"u{k}"} for k in range(4)]


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


@pytest.mark.parametrize("write", [lines, lambda records: json.dumps(records).encode()])
def test_spellings_that_never_meet_are_one_column(write):
    records = [
        GOOD[0],
        {"cascade": "a", "time": "2026-03-04 09:01", "user_id": "v"},
        {"cascade": "a", "timestamp": "2026-03-04 09:02", "user": "w"},
    ]
    assert flatten(rc.read(write(records), strict=True))["user"].to_list() == ["u0", "v", "w"]


def test_spellings_that_meet_in_a_record_stay_apart():
    records = [GOOD[0] | {"author": "x"}, {"cascade": "a", "time": "2026-03-04 09:01", "author": "x"}]
    assert parse_events(lines(records), "UTC").events["user"].to_list() == ["u0", None]


@pytest.mark.parametrize(
    "bad",
    [{"foo": 1}, {"foo": ["x"]}]
    + [GOOD[3] | {name: value} for name in ("cascade", "user") for value in (["a"], {"x": 1})]
    + [GOOD[3] | {"parent": ["u0"]}],
)
def test_a_record_without_known_fields_or_with_a_nested_id_is_a_bad_row(bad):
    body = lines([*GOOD[:3], bad])
    lenient = parse_events(body, "UTC", strict=False)
    assert lenient.events["user"].to_list() == ["u0", "u1", "u2"]
    assert lenient.reading.report.unusable == 1
    with pytest.raises(rc.RipplecastError, match="line 4"):
        parse_events(body, "UTC")


def test_empty_records_and_ids_in_brackets_are_not_bad_rows():
    body = lines([GOOD[0], {}, {"cascade": None}, GOOD[1] | {"user": '["a"]'}])
    assert parse_events(body, "UTC").events["user"].to_list() == ["u0", '["a"]']


def test_lists_that_are_named_by_day_give_their_rows_a_date():
    assert records_in({"2026-03-13": [{"hits": 1}], "2026-03-14": []}) == [{"date": "2026-03-13", "hits": 1}]


def test_an_event_with_a_list_of_details_is_no_wrapper():
    event = {"timestamp": 1, "event": "share", "params": [{"key": "page", "value": "a"}]}
    assert records_in(event) == [event]


def test_a_cut_page_costs_that_page_alone():
    log = rc.read(lines([{"data": GOOD[:3]}, {"data": GOOD[3:]}])[:-9])
    assert (len(log.age), log.report.unusable) == (3, 1)
