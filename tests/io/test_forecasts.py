import math

import polars as pl
import pytest

import ripplecast as rc
from ripplecast.io.forecasts import read_forecasts


def from_text(text, folder):
    (folder / "mine.csv").write_text(text)
    return read_forecasts(folder / "mine.csv")


def test_ages_may_be_spelled_and_forecasts_may_be_missing_or_infinite(tmp_path):
    text = "My forecasts\nPost ID;Age;Prediction\n007;10m;12,5\n007;3600;inf\n8;1h;\n"
    assert from_text(text, tmp_path).rows() == [
        ("yours", "007", 600, 12.5, None, None),
        ("yours", "007", 3600, math.inf, None, None),
        ("yours", "8", 3600, None, None, None),
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx"])
def test_written_forecasts_read_back(suffix, tmp_path):
    table = pl.DataFrame(
        {
            "model": "m",
            "cascade": ["2028998000000000001", "@b"],
            "age": 600.0,
            "forecast": [1.234, None],
            "low": 1.0,
            "high": [9.0, None],
        }
    )
    rc.write(table, tmp_path / f"out{suffix}")
    assert read_forecasts(tmp_path / f"out{suffix}").equals(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cascade,age\np,600\n", "no column forecast"),
        ("cascade,age,forecast\np,600,many\n", 'line 2: "forecast" holds "many"'),
        ("cascade,age,forecast\np,600,-1\n", "negative"),
        ("cascade,age,forecast\np,5 moons,1\n", "not an age"),
        ("cascade,age,forecast\np,600,1\np,10m,2\n", "line 3: a second forecast"),
        ("cascade,age,forecast\n", "no forecasts"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    with pytest.raises(rc.RipplecastError, match=message):
        from_text(text, tmp_path)
