import json
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ripplecast.server.replies import Columns, to_json


def sent(value):
    def refuse(name):
        raise AssertionError(f"{name} is not JSON")

    return json.loads(to_json(value), parse_constant=refuse)


def test_what_is_not_finite_becomes_null_wherever_it_is():
    @dataclass
    class Result:
        value: float

    odd = [1.5, np.inf, np.nan]
    table = pl.DataFrame({"x": odd})
    assert sent([odd, np.array(odd), pl.Series(odd)]) == [[1.5, None, None]] * 3
    assert sent(table) == [{"x": 1.5}, {"x": None}, {"x": None}]
    assert sent(Columns(table)) == {"x": [1.5, None, None]}
    assert sent({"a": Result(np.float32("inf"))}) == {"a": {"value": None}}


def test_ids_are_text_and_times_keep_the_logs_offset():
    posted = datetime(2026, 3, 4, 9, tzinfo=ZoneInfo("Asia/Shanghai"))
    table = pl.DataFrame({"cascade": [2**60 + 1], "posted": pl.Series([posted])})
    assert sent(table) == [{"cascade": "1152921504606846977", "posted": "2026-03-04T09:00:00+08:00"}]
    assert sent(posted) == "2026-03-04T09:00:00+08:00"


def test_empty_tables_keep_their_shape():
    empty = pl.DataFrame(schema={"x": pl.Int64})
    assert sent([empty, Columns(empty), empty["x"]]) == [[], {"x": []}, []]
