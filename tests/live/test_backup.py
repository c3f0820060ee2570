import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import ripplecast as rc
from ripplecast.store import disk, upkeep
from ripplecast.store.backup import back_up, verify
from ripplecast.store.catalogue import CATALOGUE, EVENTS, SEGMENTS, StoreReader
from ripplecast.store.writer import Store
from tests.live.feeds import contents, part, shares


@pytest.fixture
def copy(store, tmp_path):
    """Where the store, which now has three segments, is backed up to."""
    for name in "abc":
        store.append([part(shares(name, 2))])
    return tmp_path / "copy"


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 4
    file.write_bytes(content)


DAMAGE = {
    "flipped": flip,
    "cut": lambda file: file.write_bytes(file.read_bytes()[:100]),
    "missing": lambda file: file.unlink(),
}
damages = pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)


def test_a_backup_is_a_store_and_can_be_brought_up_to_date(store, copy, cli, monkeypatch):
    monkeypatch.setattr(upkeep, "FAN_IN", 2)
    assert "3 new" in cli("backup", store.path, copy).err
    upkeep.compact(store)
    store.append([part(shares("d", 2))])
    assert cli("backup", store.path, copy).code == cli("verify", copy).code == 0
    assert contents(copy / SEGMENTS) == contents(store.path / SEGMENTS)
    assert rc.read(copy).sizes.tolist() == [3] * 4
    Store(copy).append([part(shares("own", 1))])
    assert "in use" in cli("backup", store.path, copy).err


@damages
def test_damage_is_found_and_never_copied(store, copy, cli, damage):
    segment = store.segments(EVENTS)[1]
    damage(store.file_of(segment))
    for run in cli("verify", store.path), cli("backup", store.path, copy):
        assert run.code == 1
        assert segment.file in run.err
    assert not {CATALOGUE, segment.file} & set(contents(copy))


@damages
def test_a_damaged_copy_is_mended_and_a_sound_one_is_kept(store, copy, cli, damage):
    back_up(store, copy)
    file, sound = store.segments(EVENTS)[0].file, contents(copy / SEGMENTS)
    damage(copy / SEGMENTS / file)
    assert "1 mended" in cli("backup", store.path, copy).err
    damage(store.path / SEGMENTS / file)
    assert cli("backup", store.path, copy).code == 1
    assert contents(copy / SEGMENTS) == sound


def test_a_damaged_catalogue_is_found(store, copy, cli):
    store.execute("UPDATE segments SET first = first - 1 WHERE first > 0")
    assert "catalogue" in cli("verify", store.path).err
    (store.path / CATALOGUE).write_bytes((store.path / CATALOGUE).read_bytes()[:9000])
    assert cli("verify", store.path).code == cli("backup", store.path, copy).code == 1


def test_a_flipped_bit_in_a_backups_catalogue_is_found_and_mended(store, copy, cli):
    store.execute("INSERT INTO marks (cascade, note) VALUES ('a', 'Ask the author')")
    back_up(store, copy)
    (copy / CATALOGUE).write_bytes((copy / CATALOGUE).read_bytes().replace(b"Ask the", b"Ask tie"))
    assert "catalogue" in cli("verify", copy).err
    assert cli("backup", store.path, copy).code == cli("verify", copy).code == 0


def test_backups_into_one_folder_take_turns(store, copy):
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda _: back_up(store, copy), range(4)))
    assert sum(outcome.copied for outcome in outcomes) == 3
    assert contents(copy / SEGMENTS) == contents(store.path / SEGMENTS)


@pytest.mark.parametrize("diverged", [False, True])
@pytest.mark.parametrize("newer", ["events", "a mark"])
def test_a_backup_never_loses_newer_data(store, copy, tmp_path, newer, diverged):
    older = Store(shutil.copytree(store.path, tmp_path / "older"))
    if newer == "events":
        store.append([part(shares("d", 2))])
    else:
        store.execute("INSERT INTO marks (cascade, mark) VALUES ('a', 'watch')")
    for name in "xyz" * diverged:
        older.append([part(shares(name, 9))])
    back_up(store, copy)
    before = contents(copy)
    with pytest.raises(rc.RipplecastError, match="holds newer data"):
        back_up(older, copy)
    assert contents(copy) == before
    # A store that was restored from the backup may carry on with it.
    restored = Store(shutil.copytree(copy, tmp_path / "restored"))
    restored.append([part(shares("e", 2))])
    assert back_up(restored, copy).copied == 1


@pytest.mark.parametrize("writes", range(5))
def test_a_first_backup_resumes_wherever_it_was_cut_off(store, copy, monkeypatch, writes):
    left, write = iter(range(writes)), disk.write

    def dying(path, content):
        if next(left, None) is None:
            write(path, content[:9])
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(disk, "write", dying)
    with pytest.raises(KeyboardInterrupt):
        back_up(store, copy)
    monkeypatch.undo()
    assert back_up(store, copy).copied == 3 - max(writes - 1, 0)
    assert not verify(StoreReader(copy)).damage
    assert len(rc.read(copy)) == 3


def test_a_backup_follows_a_compaction(store, copy, monkeypatch):
    monkeypatch.setattr(upkeep, "FAN_IN", 2)
    reader, check = StoreReader(store.path), StoreReader.check
    monkeypatch.setattr(reader, "check", lambda segment: (upkeep.compact(store), check(reader, segment))[1])
    assert back_up(reader, copy).files == 1
    assert len(rc.read(copy)) == 3
