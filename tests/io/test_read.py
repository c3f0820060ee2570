import gzip
import io
import json
import random
from inspect import signature

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from xopen import xopen

import ripplecast as rc
from ripplecast.io.report import ColumnError
from ripplecast.io.write import to_bytes
from tests.io.logs import NINE, SAMPLES, column, read_text

CLEAN = (SAMPLES / "events.csv").read_text().replace("u1", "阿禾").replace("u3", "小满")
HEADER, *ROWS = CLEAN.splitlines()
RECORDS = pl.read_csv(CLEAN.encode()).to_dicts()
LONG = ["cascade,user,time", *(f"p,u{index},{NINE + index}" for index in range(300))]

FORMS = {
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "gb18030")},
    **{f"separator {mark!r}": CLEAN.replace(",", mark).encode() for mark in (";", "\t", "|", ", ")},
    **{
        f"line end {end!r}": CLEAN.replace("\n", end).encode()
        for end in ("\r\n", "\r", "\n\n", "\n,,,,,\n", "\n \n")
    },
    "title rows": f"Shares by user, time and day,,,,,\nExported,2026-03-05\n\n{CLEAN}".encode(),
    "other names": "\n".join(["Post ID,USER_ID,From User,行为,Time (UTC),Followers", *ROWS]).encode(),
    "exports joined end to end": (CLEAN + CLEAN).encode(),
    "gzip": gzip.compress(CLEAN.encode("gb18030")),
    "json": json.dumps(RECORDS, indent=1).encode(),
    "json in a wrapper": json.dumps({"count": 6, "events": RECORDS}).encode(),
    "json in two wrappers": json.dumps({"response": {"items": RECORDS, "groups": [{"id": 1}]}}).encode(),
    "json of a chat": json.dumps({"name": "News", "id": 7, "messages": RECORDS}).encode(),
    "json by post": json.dumps({"a1": pl.DataFrame(RECORDS).drop("cascade").to_dicts()}).encode(),
    "json pages on lines": "\n".join(json.dumps({"data": RECORDS[at : at + 3]}) for at in (0, 3)).encode(),
    "json by pandas": pd.DataFrame(RECORDS).to_json().encode(),
    "json lines with nested users": "\n".join(
        json.dumps(row | {"user": {"id": row["user"]}}) for row in RECORDS
    ).encode(),
    "arrow stream": pl.DataFrame(RECORDS).write_ipc_stream(None).getvalue(),
    "open file": io.StringIO(CLEAN),
    "polars": pl.DataFrame(RECORDS).with_columns(pl.col("user").cast(pl.Categorical)),
    "lazy": pl.LazyFrame(RECORDS),
    "pandas": pd.read_csv(io.StringIO(CLEAN), parse_dates=["time"], index_col="cascade"),
    "arrow": pl.DataFrame(RECORDS).to_arrow(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    log = rc.read(FORMS[form])
    assert log.to_polars().equals(read_text(CLEAN).to_polars())
    assert not log.report.set_aside


def test_cascades_pass_through():
    log = read_text(CLEAN)
    assert rc.read(log) is log


def test_folders_and_globs_merge_overlapping_exports(tmp_path):
    (tmp_path / "day [1].csv").write_text("\n".join([HEADER, *ROWS[:4]]), encoding="utf-8")
    pl.DataFrame(RECORDS[2:]).write_parquet(tmp_path / "day [2].parquet")
    (tmp_path / "README.md").write_text("About these exports")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, f"{tmp_path}/day*", tmp_path.glob("day*")):
        log = rc.read(source)
        assert log.to_polars().equals(read_text(CLEAN).to_polars())
        assert log.report.repairs["a repeated row, counted once"].count == 2


def test_one_file_may_settle_the_dates_of_another(tmp_path):
    (tmp_path / "a.csv").write_text("cascade,time\np,04/03/2026 01:00\n")
    (tmp_path / "b.csv").write_text("cascade,time\nq,14/03/2026 01:00\n")
    assert rc.read(tmp_path).start[0] == NINE * 10**6


def test_a_json_field_that_first_appears_late_is_read():
    lines = [{"cascade": index, "time": NINE} for index in range(300)] + [
        {"cascade": 2**63 + 1, "time": NINE, "fans": 5}
    ]
    log = read_text("\n".join(map(json.dumps, lines)))
    assert (log.ids[-1], log.degree[-1]) == (str(2**63 + 1), 5)


@pytest.mark.parametrize(
    "damage", [b'p,"u,1772586000', b"p,u,1772586000,more", b'p,u"', b"p,\xff\xfe,1772586000", b"p,u,17725"]
)
def test_one_broken_line_costs_that_line_alone(damage):
    lines = [line.replace("u1", "用户").encode() for line in LONG]
    log = rc.read(b"\n".join([*lines[:100], damage, *lines[100:]]))
    assert log.age.tolist() == list(range(300))
    assert [finding.examples for finding in log.report.set_aside.values()] == [["The data line 101"]]


def test_broken_json_lines_cost_those_lines_alone():
    lines = [json.dumps({"cascade": "p", "time": NINE + index}) for index in range(50)]
    log = read_text(
        "\n".join([lines[0][9:], *lines[:20], '{"cascade": "p", "time": }', *lines[20:], lines[0][:20]])
    )
    assert log.age.tolist() == list(range(50))
    assert log.report.set_aside["a broken line"].examples == [f"The data line {line}" for line in (1, 22, 53)]


@pytest.mark.parametrize(("indent", "line"), [(None, 1), (1, 20)])
def test_a_json_array_may_be_cut_short_but_damage_inside_it_is_refused(indent, line):
    text = json.dumps([{"cascade": "p", "time": NINE + index} for index in range(9)], indent=indent)
    log = read_text(text[:-12])
    assert (log.age.tolist(), log.report.unusable) == (list(range(8)), 1)
    with pytest.raises(rc.RipplecastError, match=f"cannot be read.*line {line} column"):
        read_text(text.replace(str(NINE + 4), "}"))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("gb18030", words) for words in (["转发", "发布"], ["用户1", "用户2"], ["男", "女"], ["地铁停运"])),
        *(("cp1252", words) for words in (["Köln"], ["Müller", "José"], ["it’s", "€5"])),
        *(("utf-8", words) for words in (["Łódź"], ["猫"], ["€5"], ["🔥🔥🔥", "×1.7"])),
    ],
)
def test_a_few_words_that_keep_coming_back_show_the_encoding(encoding, words):
    text = "".join(f"p,{words[index % len(words)]},{NINE + index}\r\n" for index in range(40))
    assert set(column(rc.read(f"cascade,user,time\r\n{text}".encode(encoding)), "user")) == set(words)


@pytest.mark.parametrize(("encoding", "word"), [("gb18030", "小满"), ("cp1252", "Zoë"), ("utf-8", "小满")])
def test_the_first_word_that_is_not_ascii_may_come_late(encoding, word):
    text = "".join(f"p,u{index},{NINE + index}\n" for index in range(40_000))
    log = rc.read(f"cascade,user,time\n{text}p,{word},{NINE + 40_000}\n".encode(encoding))
    assert column(log, "user")[-1] == word


@pytest.mark.parametrize(
    ("header", "ages"),
    [
        ("距发布分钟数", (0, 5, 90)),
        ("elapsed", ("0:00:00", "0:05:00", "1:30:00")),
        ("time", [f"04-MAR-26 {clock}.00.000000 AM" for clock in ("09.00", "09.05", "10.30")]),
    ],
)
def test_ages_and_times_as_other_tools_write_them(header, ages):
    log = read_text(f"post,user,{header}\n" + "".join(f"p,u{n},{age}\n" for n, age in enumerate(ages)))
    assert log.age.tolist() == [0, 300, 5_400]


@pytest.mark.parametrize(("name", "format"), [("log.csv", "zst"), ("log.gz", "xz"), ("log.csv.gz", None)])
def test_compression_is_known_by_the_content_and_not_by_the_name(tmp_path, name, format):
    with xopen(tmp_path / "log", "wb", format=format, threads=0) as file:
        file.write(CLEAN.encode())
    assert (
        rc.read((tmp_path / "log").rename(tmp_path / name)).to_polars().equals(read_text(CLEAN).to_polars())
    )


@pytest.mark.parametrize("end", ["", ","])
def test_an_array_that_is_cut_between_items_is_not_taken_for_whole(end):
    assert read_text('[{"cascade": "p", "time": 0}' + end).report.unusable == 1


@pytest.mark.parametrize("mark", ",\t")
@pytest.mark.parametrize("last", [2, 6])
@pytest.mark.parametrize("row", ["p,{note},{time}", "p,{time},{note}"])
def test_two_stray_quotes_swallow_no_row(mark, last, row):
    notes = {1: '"so true', last: 'the end"'}
    rows = (row.format(note=notes.get(index, "ok"), time=NINE + index) for index in range(9))
    text = "\n".join(["cascade" + row[1:].format(note="note", time="time"), *rows]).replace(",", mark)
    assert read_text(text).age.tolist() == list(range(9))


def test_a_text_of_several_lines_with_commas_is_one_cell():
    text = "Well, so,\nat 10:30, it rains, again\n" * 4
    assert read_text(f'cascade,time,title\np,0,"{text}end"').posts["title"][0] == text + "end"


def test_unusable_rows_are_counted_by_reason_or_refused_when_strict():
    text = CLEAN + "a1,x,u0,share,,1\na1,y,u0,poke,2026-03-04T02:00Z,1\na1,z,u0,share,昨天,1\n"
    report = read_text(text).report
    assert {reason: finding.examples for reason, finding in report.set_aside.items()} == {
        "no time": ["The data line 8"],
        "an unreadable time": ["The data line 10"],
        "an unknown action": ["The data line 9"],
    }
    assert json.loads(json.dumps(report.to_dict()))["rows"] == 9
    with pytest.raises(rc.RipplecastError, match='line 8: "time" is empty'):
        read_text(text, strict=True)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("cascade,time\n", {}, "is empty"),
        ("cascade,time\np,2026-03-04\np,昨天\n", {}, 'line 3: "time" holds "昨天", which is not a date'),
        ("cascade,time,degree\np,0,5\np,1,-3\n", {}, 'line 3: "degree" holds "-3".*negative'),
        ("cascade,time,type\np,0,bookmark\n", {}, "unknown action.*leave it out"),
        ("cascade,time\np,0\n", {"columns": {"degree": "fans"}}, 'no column "fans"'),
        ("cascade,time\np,0\n", {"columns": {"sent": "time"}}, "none of ours"),
        ("cascade,time\np,0\n", {"timezone": "Mars"}, "not a time zone"),
        ("cascade,time\np,0\n", {"users": "nowhere.csv"}, "nowhere.csv: no such file"),
        ("cascade,time\np,0\n", {"users": pl.DataFrame({"user": ["a"], "degree": [1]})}, "no user column"),
        ("PAR1 cut short", {}, "cannot be read"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(text, options, message):
    with pytest.raises(rc.RipplecastError, match=message):
        read_text(text, **options)


def test_an_unmatched_column_can_be_chosen():
    text = "Report\nthing,sent,who\np,0,a\np,5,b\n"
    with pytest.raises(ColumnError) as caught:
        read_text(text)
    assert (caught.value.missing, caught.value.available) == (["cascade", "time"], ["thing", "sent", "who"])
    log = read_text(text, columns={"cascade": "thing", "time": "SENT"})
    assert (log.age.tolist(), log.report.unmatched) == ([0, 5], ["who"])


def workbook(path, rows):
    from xlsxwriter import Workbook

    with Workbook(path, {"default_date_format": "yyyy/m/d h:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported on Thursday")
        sheet = book.add_worksheet("Data")
        for index, row in enumerate([["转发记录"], [], *rows], start=1):
            sheet.write_row(index, 1, row)
    return path


def test_a_workbook_is_read_with_its_own_dates_and_numbers(tmp_path):
    nine = pd.Timestamp("2026-03-04 09:00")
    rows = [
        ["文章", "用户", "时间"],
        *([17, user, nine + pd.Timedelta(seconds=user)] for user in range(9)),
        [17, 9],
    ]
    log = rc.read(workbook(tmp_path / "log.xlsx", rows), timezone="Asia/Shanghai")
    assert (log.ids.to_list(), log.start[0], log.age.tolist()) == (["17"], NINE * 10**6, list(range(9)))
    assert column(log, "user")[1] == "1"
    assert log.report.set_aside["no time"].examples[0].endswith("sheet Data row 14")


def test_long_ids_that_a_workbook_holds_as_numbers_are_refused(tmp_path):
    with pytest.raises(rc.RipplecastError, match="rounded"):
        rc.read(workbook(tmp_path / "log.xlsx", [["cascade", "time"], [5271000000000000, 0]]))


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice(
            [b"", b'"', b",", b"\n", b"\t", b"-", b"{", b"]", b"\0", b"9" * 20, rng.randbytes(2)]
        )
        data[at : at + rng.choice([0, 1, 1, 8, 200])] = piece
    return bytes(data)


def originals():
    log = rc.read(SAMPLES / "wechat_tables")
    files = [path.read_bytes() for path in sorted(SAMPLES.rglob("*.*"))]
    return [
        *files,
        *(to_bytes(log, format) for format in ("parquet", "xlsx", "json", "jsonl")),
        FORMS["gzip"],
    ]


def test_mutated_bytes_give_a_sound_log_or_a_clear_error():
    rng, read = random.Random(0), 0
    for original in originals() * 5:
        try:
            log = rc.read(mutate(original, rng))
        except rc.RipplecastError:
            continue
        read += 1
        assert (log.age[log.offsets[:-1]] == 0).all()
        assert (log.age >= 0).all()
    assert read > 20


def test_cells_with_line_breaks_survive_the_cuts_between_blocks_and_keep_line_numbers(monkeypatch):
    monkeypatch.setattr("ripplecast.io.formats.tables._BLOCK_BYTES", 100)
    monkeypatch.setattr("ripplecast.io.formats.tables._FIRST_BLOCK_BYTES", 100)
    rows = [f'p,"two\nlines, ""quoted""",{NINE + index}' for index in range(20)]
    log = read_text("\n".join(["cascade,title,time", *rows, "p,x,"]))
    assert log.age.tolist() == list(range(20))
    assert log.report.set_aside["no time"].examples == ["The data line 42"]


@pytest.mark.parametrize(
    ("zone", "timezone"), [(None, "UTC"), (None, "Europe/Paris"), ("Asia/Shanghai", None)]
)
@pytest.mark.parametrize(("unit", "per_second"), [("ms", 10**3), ("us", 10**6)])
@pytest.mark.parametrize("absurd", [2**63 - 1, -(2**63) + 1, 10**18])
def test_a_typed_time_beyond_the_calendar_costs_its_row_alone(zone, timezone, unit, per_second, absurd):
    times = pl.Series([*((NINE + index) * per_second for index in range(9)), absurd])
    log = rc.read(
        pl.DataFrame({"cascade": "p", "time": times.cast(pl.Datetime(unit, zone))}), timezone=timezone
    )
    assert log.age.tolist() == list(range(9))
    assert log.report.set_aside["an unreadable time"].examples == ["row 10"]


def test_options_for_a_log_that_is_already_read_are_not_ignored():
    log = read_text(CLEAN)
    moved = rc.read(log, timezone="asia/tokyo")
    assert (moved.timezone, moved.start[0]) == ("Asia/Tokyo", log.start[0])
    with pytest.raises(TypeError, match="time_zone"):
        rc.read(log, time_zone="Asia/Tokyo")


def test_one_column_to_keep_needs_no_list():
    assert read_text("cascade,time,topic\np,0,tea\n", keep="topic").posts["topic"].to_list() == ["tea"]


def test_parquet_that_is_damaged_in_the_middle_is_refused_and_not_cut_short(tmp_path):
    path = tmp_path / "log.parquet"
    table = pl.DataFrame({"cascade": [f"p{row % 37}" for row in range(3_000)], "time": range(3_000)})
    layout = {"row_group_size": 1_000, "use_dictionary": ["cascade"], "write_statistics": False}
    pq.write_table(table.to_arrow(), path, compression="none", **layout)
    assert len(rc.read(path).age) >= 3_000
    data = bytearray(path.read_bytes())
    page = pq.read_metadata(path).row_group(2).column(0).data_page_offset
    # After the run of 1,000 present values comes the width of the 37 ids' codes: 6 bits.
    data[data.index(b"\xd0\x0f\x01\x06", page) + 3] = 48
    path.write_bytes(data)
    for attempt in (rc.read, rc.as_network):
        with pytest.raises(rc.RipplecastError, match=r"log\.parquet cannot be read"):
            attempt(path)
    with pytest.raises(rc.RipplecastError, match="cannot be read"):
        rc.read(pl.scan_parquet(path))


@pytest.mark.parametrize("columns", [None, {"title": "微博标题"}, {"time": "转发时间"}])
@pytest.mark.parametrize("totals", ["合计,,2,", ",合计,2,"])
def test_a_row_of_totals_is_skipped_whichever_columns_are_chosen(columns, totals):
    log = read_text(f"微博ID,微博标题,用户ID,转发时间\np,晚霞,a,0\np,晚霞,b,5\n{totals}\n", columns=columns)
    assert log.posts.rows() == [("p", "晚霞")]
    assert (list(log.report.skipped), log.report.set_aside) == (["a row of totals"], {})


@pytest.mark.parametrize("function", [rc.inspect, rc.convert])
def test_inspect_and_convert_show_every_option_of_read(function):
    shown = {name: each for name, each in signature(function).parameters.items() if name != "output"}
    assert shown == dict(signature(rc.read).parameters)
