import zipfile
from dataclasses import replace
from datetime import datetime
from io import BytesIO

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ripplecast as rc
from ripplecast._core.output import TABLE_SUFFIXES, atomic
from ripplecast.io.write import MEDIA_TYPES, flatten, to_bytes
from tests.io.logs import NINE, SAMPLES

TEXT = st.text("ab17 ,;\"'=+-@.\n\t早é", min_size=1, max_size=6).filter(str.strip)
IDS = st.sampled_from(["2028998000000000001", "007", "-1", "@amy", "=1+1", "'=x", "小满", "a,b", "NA", "1e5"])
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "cascade": IDS,
            "user": IDS,
            "parent": st.none() | IDS,
            "action": st.sampled_from(["share", "view"]),
            "time": st.integers(0, 10**13),
            "degree": st.none() | st.integers(0, 10**7),
            "region": st.none() | TEXT,
            "title": st.none() | TEXT,
            "post.topic": st.none() | TEXT,
        }
    ),
    min_size=1,
    max_size=8,
)


def in_utc(log):
    return flatten(replace(log, timezone="UTC"))


@settings(max_examples=10)
@given(ROWS, st.sampled_from([None, "UTC", "America/New_York"]))
def test_a_log_reads_back_the_same_from_every_format(rows, zone):
    time = (
        (pl.col("time") + NINE * 10**6).cast(pl.Datetime("us", "UTC"))
        if zone
        else pl.col("time").cast(pl.Duration("us"))
    )
    log = rc.read(pl.DataFrame(rows).with_columns(time), timezone=zone)
    for format in MEDIA_TYPES:
        assert in_utc(rc.read(to_bytes(log, format))).to_dicts() == in_utc(log).to_dicts(), format


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_post_columns_and_the_simulated_label_survive_a_file(suffix, tmp_path):
    log = replace(rc.read(SAMPLES / "wechat_tables"), simulated=True)
    rc.convert(log, tmp_path / f"log{suffix}")
    again = rc.read(tmp_path / f"log{suffix}")
    assert again.simulated
    assert again.posts.equals(log.posts)
    assert in_utc(again).equals(in_utc(log))


def test_csv_opens_in_excel_with_chinese_text_and_no_formulas():
    table = pl.DataFrame({"=name": ["=早安", "+1", "@a", "-x", " =1", "plain"], "change": -1})
    lines = to_bytes(table, "csv").decode().splitlines()
    assert lines == ["\ufeff'=name,change", "'=早安,-1", "'+1,-1", "'@a,-1", "'-x,-1", "' =1,-1", "plain,-1"]
    assert to_bytes(pl.DataFrame({"a": ["b"]}), "csv") == b"a\nb\n"


def test_xlsx_holds_ids_and_formulas_as_text(tmp_path):
    table = pl.DataFrame({"id": [2028998000000000001] * 3, "title": ["=1+1", "{=A1}", "http://example.com"]})
    rc.write(table, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>2028998000000000001</t>" in sheet
    assert "<t>{=A1}</t>" in sheet
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(rc.RipplecastError, match="1,048,575 rows"):
        rc.write(pl.select(pl.int_range(1_048_576)), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_replacing_a_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "private.txt"
    path.touch(0o600)
    with atomic(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "message"), [("out.doc", "must end in"), ("no/out.csv", "does not exist"), ("", "folder")]
)
def test_a_path_that_cannot_be_written_is_refused(name, message, tmp_path):
    with pytest.raises(rc.RipplecastError, match=message):
        rc.write(pl.DataFrame({"a": [1]}), tmp_path / name)


@pytest.mark.parametrize("kind", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.lazy])
def test_any_kind_of_table_is_written(tmp_path, kind):
    rc.write(kind(pl.DataFrame({"cascade": ["a"], "=size": [3]})), tmp_path / "out.csv")
    with pytest.raises(rc.RipplecastError, match="A str cannot be written"):
        rc.write("shares.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "cascade,'=size\na,3\n"


FORECASTS = pl.DataFrame(
    {
        "forecast": [1234.56],
        "probability": [0.25],
        "factors": [[{"code": "momentum", "push": 0.4876}, {"code": "size", "push": 1.7}]],
        "posted": pl.Series([NINE * 10**6]).cast(pl.Datetime("us", "Asia/Shanghai")),
    }
)


def test_factors_are_written_in_words():
    assert ",momentum ×0.49; size ×1.7," in to_bytes(FORECASTS, "csv").decode()


def test_forecasts_in_xlsx_keep_their_digits_behind_number_formats_and_have_real_dates():
    data = to_bytes(FORECASTS, "xlsx")
    assert pl.read_excel(data).row(0) == (1234.56, 0.25, "momentum ×0.49; size ×1.7", datetime(2026, 3, 4, 9))
    book = zipfile.ZipFile(BytesIO(data))
    assert "hh:mm &quot;Asia/Shanghai&quot;" in book.read("xl/styles.xml").decode()
    sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert all(f'<c r="{cell}" s=' in sheet for cell in ("A2", "B2", "D2"))


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt16, pl.Int32, pl.UInt32, pl.UInt64])
def test_a_sheet_takes_whole_numbers_of_any_width(dtype, tmp_path):
    rc.write(pl.DataFrame({"depth": pl.Series([3, 100], dtype=dtype)}), tmp_path / "table.xlsx")
    assert pl.read_excel(tmp_path / "table.xlsx")["depth"].to_list() == [3, 100]
