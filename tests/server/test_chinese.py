"""What the pages show and download can be had in Chinese. The library's messages are tested apart."""

import io
import re
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

import ripplecast as rc
from ripplecast._core.messages import catalogue
from ripplecast.explain.triage import FLAGS
from ripplecast.models.patterns import PATTERNS
from ripplecast.models.registry import BASELINES, MODELS
from ripplecast.models.ripple.model import Trained
from ripplecast.models.ripple.prior import PRIOR
from ripplecast.models.ripple.reasons import WORDING
from ripplecast.server.app import create_app
from ripplecast.server.wording import LABELS
from ripplecast.server.workspace import Files, Workspace

PAGE_SOURCE = Path(__file__).parents[2] / "web" / "src"
HAN = re.compile(r"[\u4e00-\u9fff]")
ENGLISH = re.compile(r"\b[a-z]{3,}\b")
TEXT = r'"((?:[^"\\]|\\.)*)"'
PARTS = ("curve", "corrections", "context", "calibration", "steepest", "usual_features", "usual_counts")
TRAINED = {name: getattr(PRIOR, name) for name in PARTS}


@pytest.fixture(scope="module")
def clients():
    logs = {
        "events": rc.simulate_stream(posts=60, days=3, reach=0.3, users=20_000, rng=2),
        "totals": rc.simulate_totals(posts=60, days=3, rng=2),
    }
    return {
        kind: TestClient(create_app(Workspace(Files("test", log), "prior")), base_url="http://localhost")
        for kind, log in logs.items()
    }


@pytest.mark.parametrize(
    ("kind", "model"),
    [("events", "ripple"), ("events", "seismic"), ("events", "weseer"), ("totals", "prior")],
)
def test_a_download_holds_no_english_of_ours(clients, kind, model):
    content = clients[kind].get("/api/ranking.csv", params={"lang": "zh", "model": model}).content
    table = pl.read_csv(io.BytesIO(content))
    assert [header for header in table.columns if not HAN.search(header)] == []
    ours = table.select(pl.selectors.string()).drop(
        "帖子 ID", "标题", "链接", "类别", "发布者", "模型", strict=False
    )
    assert [text for column in ours for text in column.drop_nulls() if ENGLISH.search(text)] == []


@pytest.mark.parametrize(
    ("model", "chinese"),
    [
        (PRIOR, "内置先验"),
        (Trained(**TRAINED, cascades=1_412, reach=74 * 3_600), "1,412 篇帖子，观察至发布后 3天2小时"),
        (
            Trained(**TRAINED, cascades=20, reach=3_600, pattern=PATTERNS[1]),
            "20 篇帖子（先升后降），观察至发布后 1小时",
        ),
    ],
)
def test_a_download_says_what_the_model_learned_from(model, chinese):
    client = TestClient(
        create_app(Workspace(Files("test", rc.read("examples/shares.csv")), model)),
        base_url="http://localhost",
    )
    saved = client.get("/api/ranking.csv", params={"lang": "zh"})
    assert set(pl.read_csv(saved.content)["学习来源"]) == {chinese}


def test_one_cached_ranking_serves_both_languages(clients):
    asked = [{"lang": "zh", "model": "seismic", "passing": 10}, {"model": "seismic", "passing": 10}]
    chinese, english = (clients["events"].get("/api/ranking", params=each).json()["notes"] for each in asked)
    assert len(chinese) == len(english) > 0
    assert all(map(HAN.search, chinese))
    assert not any(map(HAN.search, english))
    chinese, english = (
        clients["events"].get("/api/ranking", params={"lang": lang}).json()["rows"][0]["reason"]
        for lang in ("zh", "en")
    )
    assert not ENGLISH.search(chinese)
    assert not HAN.search(english)


def test_every_control_and_term_has_its_chinese():
    wanted = [f"option_{key}" for key in LABELS] + [f"word_{term}" for term in (*PATTERNS, *FLAGS)]
    assert [code for code in wanted if code not in catalogue("zh")] == []


def test_the_page_has_words_for_every_name_that_the_server_sends():
    source = "".join(path.read_text("utf-8") for path in PAGE_SOURCE.rglob("*.ts"))
    names = [*PATTERNS, *FLAGS, *MODELS, *BASELINES, *WORDING]
    assert [name for name in names if not re.search(rf'\n  "?{name}"?: \[', source)] == []


def test_each_of_the_pages_sentences_is_translated_with_the_same_values():
    def values(text):
        return set(re.findall(r"\{(\w+)", text)) - {"measure", "Measure", "one"}

    pairs = [
        pair
        for path in PAGE_SOURCE.rglob("*.ts*")
        for table in re.findall(r"strings\(\{(.*?)\n\}\)", path.read_text("utf-8"), re.S)
        for pair in re.findall(rf": \[\s*{TEXT},\s*{TEXT},?\s*\]", table)
    ]
    assert len(pairs) > 300
    assert [pair for pair in pairs if values(pair[0]) != values(pair[1])] == []
    assert [
        chinese
        for _, chinese in pairs
        if ENGLISH.search(re.sub(r"\{.*?\}", "", chinese)) and not HAN.search(chinese)
    ] == []
