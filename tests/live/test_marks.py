import pytest

from ripplecast._core.durations import DAY
from ripplecast.store.writer import ConflictError
from tests.live.feeds import feed, shares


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
