import errno
import os
from pathlib import Path

import pytest

from bfmix.errors import OutputError
from bfmix.files import check_paths, write_together


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("raw").mkdir()
    Path("raw/p1.csv").write_text("data")
    Path("old.json").write_text("old")


def names():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.mark.parametrize("source", ["raw/p1.csv", "raw/*.csv"])
@pytest.mark.parametrize("output", ["raw/p1.csv", "raw/../raw/p1.csv", "soft", "hard", "folder/p1.csv"])
def test_an_input_is_protected_under_any_name(source, output):
    Path("soft").symlink_to("raw/p1.csv")
    Path("hard").hardlink_to("raw/p1.csv")
    Path("folder").symlink_to("raw")
    with pytest.raises(OutputError, match="never overwrites"):
        check_paths([Path(output)], [source])


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["raw/models.csv"], "would read this file as data"),
        (["raw"], "is a folder"),
        (["nowhere/out.json"], "folder does not exist"),
        (["old.json/out.json"], "is a file, not a folder"),
        (["out", "./out"], "two outputs"),
        (["-", "-"], "only one output"),
        (["x" * 300], "cannot be written"),
    ],
)
def test_bad_paths_are_refused(outputs, message):
    with pytest.raises(OutputError, match=message):
        check_paths(list(map(Path, outputs)), ["raw/*.csv"])


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(OSError(errno.ENOSPC, "No space left"), OutputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_on_the_last_file_changes_nothing(monkeypatch, failure, seen):
    before, synced = names(), []

    def fail_the_second(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise failure

    monkeypatch.setattr(os, "fsync", fail_the_second)
    with pytest.raises(seen):
        write_together({Path("old.json"): b"new", Path("new/deep/models.csv"): b"new"})
    assert names() == before and Path("old.json").read_text() == "old"


def refuse_to_move(monkeypatch, name, failure):
    """As Windows refuses to replace or rename a file that is open in Excel."""
    move = Path.replace

    def refusing(path, target):
        if name in (path.name, target.name):
            raise failure
        return move(path, target)

    monkeypatch.setattr(Path, "replace", refusing)


@pytest.mark.parametrize("blocked", ["old.json", "new.csv", "open.csv", "stale.csv", "staler.csv"])
@pytest.mark.parametrize(
    ("failure", "seen"),
    [(PermissionError(errno.EACCES, "Access is denied"), OutputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_move_rolls_the_others_back(monkeypatch, blocked, failure, seen):
    def contents():
        return {path: (path.read_text(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}

    for name in "open.csv", "stale.csv", "staler.csv":
        Path(name).write_text(name)
    before = names(), contents()
    refuse_to_move(monkeypatch, blocked, failure)
    with pytest.raises(seen) as caught:
        files = dict.fromkeys(map(Path, ["old.json", "made/new.csv", "open.csv"]), b"new")
        write_together(files, remove=[Path("stale.csv"), Path("staler.csv")])
    assert (names(), contents()) == before
    if seen is OutputError:
        assert Path(caught.value.place.source).name == blocked
        assert "Access is denied. If it is open in another program" in caught.value.message


def test_an_old_file_that_cannot_be_put_back_is_kept_and_named(monkeypatch):
    move, moved = Path.replace, []

    def only_the_first(path, target):
        moved.append(path)
        if len(moved) > 1:
            raise OSError(errno.EIO, "Input/output error")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", only_the_first)
    with pytest.raises(OutputError, match="could not be put back") as caught:
        write_together({Path("old.json"): b"new", Path("other.json"): b"new"})
    (kept,) = Path().glob(".bfmix-*")
    assert kept.read_text() == "old" and kept.name in caught.value.message


def test_a_drive_without_inodes_protects_the_data_and_nothing_else(monkeypatch):
    stat = Path.stat

    def without_inode(path, **options):
        mode, _, *rest = stat(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", without_inode)
    check_paths([Path("old.json")], ["raw/p1.csv"])
    with pytest.raises(OutputError, match="never overwrites"):
        check_paths([Path("raw/../raw/p1.csv")], ["raw/p1.csv"])


def test_links_and_permissions_are_kept():
    Path("old.json").chmod(0o600)
    Path("latest.json").symlink_to("old.json")
    write_together({Path("latest.json"): b"new"})
    assert Path("latest.json").is_symlink() and Path("old.json").read_text() == "new"
    assert Path("old.json").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_together({Path("pipe"): b"new"})
        assert reader.read() == b"new" and Path("pipe").is_fifo()
