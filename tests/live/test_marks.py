import pytest

from ripplecast._core.durations import DAY
from ripplecast.store import upkeep
from ripplecast.store.catalogue import CATALOGUE
from ripplecast.store.retention import Retention
from ripplecast.store.writer import ConflictError
from tests.live.feeds import feed, part, shares


def notes(live):
    return [(mark["title"], mark["mark"], mark["note"]) for mark in live.marks.latest()]


@pytest.mark.parametrize("second", ["watch", None], ids=["saving", "removing"])
def test_an_analyst_cannot_erase_a_note_that_they_have_not_seen(open_live, second):
    live = open_live()
    feed(live, shares("a", 3))
    live.marks.save("a", "check", "Ann's note", replaces=None)
    with pytest.raises(ConflictError):
        live.marks.save("a", second, "Bo's note", replaces=None)
    assert notes(live) == [(None, "check", "Ann's note")]
    live.marks.save("a", second, "Both notes", replaces=("check", "Ann's note"))
    assert notes(live) == ([(None, "watch", "Both notes")] if second else [])


def test_a_mark_gets_a_later_title_and_can_be_edited_after_a_retention(open_live):
    live = open_live("1d", retention=2 * DAY)
    feed(live, shares("a", 3))
    live.marks.save("a", "watch")
    feed(live, [{"cascade": "a", "title": "Late title"}], "posts")
    live.tidy()
    assert notes(live) == [("Late title", "watch", "")]
    feed(live, shares("b", 30, posted=9 * DAY))
    live.tidy()
    live.refresh()
    assert not len(live.ranking.posts(["a"]).log)
    live.marks.save("a", "dismissed", "It was false.")
    assert notes(live) == [("Late title", "dismissed", "It was false.")]


def test_titles_follow_after_another_process_has_merged_and_deleted_rows(open_live, monkeypatch):
    monkeypatch.setattr(upkeep, "FAN_IN", 2)
    live = open_live("1d")
    feed(live, shares("old", 3) + shares("a", 20, posted=9 * DAY))
    live.marks.save("a", "watch")
    live.tidy()
    live.store.append([part([row | {"title": "Late title"} for row in shares("a", 30, posted=9 * DAY)])])
    upkeep.compact(live.store)
    assert Retention(live.store, 2 * DAY).apply().to_list() == ["old"]
    live.refresh()
    live.tidy()
    assert notes(live) == [("Late title", "watch", "")]


@pytest.mark.parametrize(("sound", "damaged"), [(b"Ask the", b"Ask tie"), (b"promote", b"pronote")])
def test_a_flipped_bit_in_a_mark_is_found_until_it_is_saved_again(open_live, cli, tmp_path, sound, damaged):
    live = open_live()
    feed(live, shares("a", 3) + shares("b", 3))
    for cascade, mark in (("a", "promote"), ("b", "watch"), ("b", None)):
        live.marks.save(cascade, mark, "Ask the author")
    assert cli("verify", live.store.path).code == 0
    catalogue = live.store.path / CATALOGUE
    catalogue.write_bytes(catalogue.read_bytes().replace(sound, damaged))
    for run in cli("verify", live.store.path), cli("backup", live.store.path, tmp_path / "copy"):
        assert (run.code, 'mark on the post "a"' in run.err) == (1, True)
    live.marks.save("a", "promote", "Ask the author")
    assert cli("verify", live.store.path).code == 0
