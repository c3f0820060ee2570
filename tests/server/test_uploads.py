import tempfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from ripplecast.server.app import create_app
from ripplecast.server.workspace import Workspace

LOG = b"cascade,time\na,2026-03-04 09:00\na,2026-03-04 09:01\na,2026-03-04 09:02\na,\n"


@pytest.fixture
def client():
    return TestClient(create_app(Workspace()), base_url="http://localhost")


def upload(client, *files):
    return "/api/uploads/" + client.post("/api/uploads", files=[("files", f) for f in files]).json()["upload"]


def reading(client, address, **corrections):
    while (answer := client.post(f"{address}/reading", json=corrections)).status_code == 202:
        pass
    assert tempfile.gettempdir() not in answer.text
    return answer.json()


def test_a_file_replaces_the_log_only_once_it_is_opened(client):
    address = upload(client, ("转发.csv", LOG))
    [set_aside] = reading(client, address)["report"]["set_aside"].values()
    assert set_aside["examples"] == ["转发.csv line 5"]
    assert client.get("/api/log").json()["log"] is None
    client.post(f"{address}/open", json={})
    log = client.get("/api/log").json()["log"]
    assert (log["name"], log["posts"], log["shares"]) == ("转发.csv", 1, 2)


def test_an_unreadable_file_says_why_and_leaves_the_open_log(client):
    client.post(upload(client, ("good.csv", LOG)) + "/open", json={})
    address = upload(client, ("bad.csv", b"cascade,quand\na,0\na,5\n"))
    assert "quand" in reading(client, address)["available"]
    assert client.post(f"{address}/open", json={}).status_code == 400
    assert client.get("/api/log").json()["log"]["name"] == "good.csv"
    assert reading(client, address, columns={"time": "quand"})["summary"]["shares"] == 1


def test_a_wrongly_matched_column_can_be_corrected(client):
    address = upload(client, ("log.csv", b"cascade,time,sent\na,morning,0\na,noon,5\n"))
    failed = reading(client, address)
    assert (failed["columns"]["time"], failed["available"]) == ("time", ["cascade", "time", "sent"])
    assert reading(client, address, columns={"time": "sent"})["summary"]["shares"] == 1


def test_side_tables_are_read_in_their_roles(client):
    address = upload(client, ("shares.csv", LOG), ("about.csv", b"cascade,title\na,Hello\n"))
    assert reading(client, address, roles=["log", "posts"])["summary"]["post_columns"] == ["title"]


def test_each_file_has_its_own_matching_with_all_of_its_columns(client):
    address = upload(client, ("shares.csv", LOG))
    titles = ("story list.csv", b"Story no.,Story name,Went out\na,Hello,2026-03-04 08:30\n")
    added = client.post("/api/uploads", params={"add_to": address.split("/")[-1]}, files=[("files", titles)])
    assert added.json()["files"] == ["shares.csv", "story list.csv"]
    tables = {table["name"]: table for table in reading(client, address, roles=["log", "posts"])["tables"]}
    assert tables["story list.csv"]["available"] == ["Story no.", "Story name", "Went out"]
    chosen = {"cascade": "Story no.", "title": "Story name", "post_time": "Went out"}
    columns = {f"story list.csv:{ours}": theirs for ours, theirs in chosen.items()}
    found = reading(client, address, roles=["log", "posts"], columns=columns)
    assert (found["preview"][0]["title"], found["summary"]["first"]) == ("Hello", "2026-03-04T08:30:00+00:00")


def test_a_file_can_be_left_out(client):
    address = upload(client, ("other.csv", LOG.replace(b"a,", b"b,")), ("shares.csv", LOG))
    client.post(f"{address}/open", json={"roles": ["unused", "log"], "columns": {"other.csv:user": "who"}})
    log = client.get("/api/log").json()["log"]
    assert (log["name"], log["posts"]) == ("shares.csv", 1)


def test_what_was_assumed_is_said_with_its_options(client):
    address = upload(client, ("shares.csv", LOG), ("posts.csv", b"cascade,title\nx,Hello\n"))
    assumed = reading(client, address, roles=["log", "posts"])["assumed"]
    assert {"timezone", "first_row"} <= {option["name"] for each in assumed for option in each["options"]}
    assert any('"x"' in each["error"] for each in assumed)


def test_an_ambiguity_is_a_choice_of_controls_in_either_language(client):
    address = upload(client, ("log.csv", b"cascade,time\na,04/03/2026 09:00\na,04/03/2026 09:01\n"))
    found = reading(client, address)
    assert {"name": "dates", "value": "day-first"} in found["options"]
    assert "“Date order: Day first”" in found["problem"]
    assert "“日期顺序：日在前”" in client.post(f"{address}/reading?lang=zh", json={}).json()["problem"]
    labels = [
        label for control in found["controls"] for label in (control["label"], *control["choices"].values())
    ]
    assert [label for label in labels if not label[0].isupper()] == []


def test_one_export_of_totals_is_dated_and_read_in_the_chosen_measure(client):
    address = upload(client, ("export.csv", b"id,published,views,likes\na,2026-03-04 09:00,900,7\n"))
    undated = reading(client, address)
    assert {"name": "read_at", "value": ""} in undated["options"]
    assert [table["name"] for table in undated["tables"]] == ["export.csv"]
    summary = reading(client, address, read_at="2026-03-04 12:00", measure="likes")["summary"]
    assert (summary["measure"], summary["count"], summary["has_events"]) == ("likes", 7, False)


def test_leaving_a_column_out_is_worded_as_its_menu_shows_it(client):
    content = b"id,time,views\na,2026-03-04 09:00,5\na,2026-03-04 10:00,9\n"
    assert "“Columns: post_time ← —”" in reading(client, upload(client, ("log.csv", content)))["problem"]


def test_no_name_or_option_reaches_a_path_on_the_server(client, tmp_path):
    target = tmp_path / "escaped.csv"
    address = upload(client, (str(target), LOG), ("../escaped.csv", LOG), ("..", LOG))
    assert client.app.state.upload.names == ["escaped.csv", "2-escaped.csv", "log"]
    assert reading(client, address)["summary"]["posts"] == 1
    assert not target.exists()
    assert client.post(f"{address}/reading", json={"posts": str(target)}).status_code == 422


def test_uploaded_files_never_pass_for_a_store(client):
    address = upload(client, ("ripplecast.sqlite", b"\0" * 100), ("log.csv", LOG))
    assert reading(client, address)["report"]["layout"] == "events"


def test_a_new_upload_removes_the_last(client):
    address = upload(client, ("a.csv", LOG))
    folder = Path(client.app.state.upload.folder.name)
    upload(client, ("b.csv", LOG))
    assert not folder.exists()
    assert client.post(f"{address}/reading", json={}).status_code == 404


@pytest.mark.parametrize(
    "content",
    [
        b"cascade,sent at,seen at\n"
        + b"".join(b"a,2026-03-04 09:0%d,2026-03-04 09:1%d\n" % (k, k) for k in (0, 1)),
        b"cascade,sent at,seen at\n" + b"".join(b"%d0,1,2\n" % (10**14 + k) for k in range(1, 6)),
    ],
    ids=["two times", "rounded ids"],
)
def test_every_file_offers_its_columns_when_matching_one_fails(client, content):
    address = upload(client, ("log.csv", content), ("about.csv", b"id,Story name\na,Hello\n"))
    failed = reading(client, address, roles=["log", "posts"])
    assert failed["problem"]
    assert [tuple(table.values()) for table in failed["tables"]] == [
        ("log.csv", "log", ["cascade", "sent at", "seen at"], {"cascade": "cascade"}),
        ("about.csv", "posts", ["id", "Story name"], {"cascade": "id"}),
    ]
