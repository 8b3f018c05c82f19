"""Paths with `~`, and the ways of Windows, which are imitated here."""

import ntpath
import os
import sys
from pathlib import Path, PureWindowsPath

import pytest

import bfmix
import bfmix.cli.init
from bfmix import paths, streams


@pytest.fixture
def home(write_study, monkeypatch):
    """A home folder that holds a study, and an empty working folder inside it that must stay empty."""
    folder = write_study()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder))
    (folder / "work").mkdir()
    monkeypatch.chdir(folder / "work")
    yield folder
    assert not list((folder / "work").iterdir())


def test_outputs_and_journals_in_python_may_start_with_a_tilde(home):
    result = bfmix.batch("~/spec.yaml", "~/tri*.csv", journal="~/work.journal")
    bfmix.save(result, json="~/result.json", csv="~/tables", markdown=Path("~/summary.md"))
    assert {"work.journal", "result.json", "tables", "summary.md"} <= {path.name for path in home.iterdir()}
    with pytest.raises(bfmix.OutputError, match="never overwrites"):
        bfmix.save(result, json="~/trials.csv")


def test_outputs_on_the_command_line_may_start_with_a_tilde(home, cli):
    assert cli("init", "~/trials.csv", "--output=~/draft.yaml").status == 0
    assert "data: trials.csv" in (home / "draft.yaml").read_text()
    assert cli("estimate", "~/spec.yaml", "--draws=~/draws.csv", "--csv=~/tables").status == 0
    assert (home / "draws.csv").exists() and (home / "tables" / "effects.csv").exists()


def test_a_spec_and_a_result_with_a_tilde_find_their_lock_and_data(home):
    assert bfmix.lock("~/spec.yaml").path == home / "spec.lock"
    bfmix.save(bfmix.run("~/spec.yaml", locked=True), json="~/result.json")
    assert bfmix.verify("~/result.json").verified


def test_files_on_two_drives_keep_their_whole_paths(monkeypatch):
    class OnWindows(PureWindowsPath):
        def absolute(self):
            return self

    monkeypatch.setattr(os.path, "commonpath", ntpath.commonpath)
    assert paths.short_names([OnWindows("C:/a/x.csv"), OnWindows("D:/x.csv")]) == ["C:/a/x.csv", "D:/x.csv"]
    assert paths.short_names([OnWindows("C:/a/b/x.csv"), OnWindows("C:/a/x.csv")]) == ["b/x.csv", "x.csv"]


def test_a_glob_on_an_absent_drive_matches_nothing(home, four_models, monkeypatch):
    monkeypatch.setattr(os.path, "isdir", lambda path: False)
    assert not paths.would_match(Path("result.json"), Path("/absent/*.csv"))
    with pytest.raises(bfmix.DataError, match="no file matches"):
        bfmix.run(four_models, "/absent/*.csv")


@pytest.mark.parametrize(
    ("platform", "path", "typed"),
    [
        ("win32", r"studies\größe.yaml", r"studies\größe.yaml"),
        ("win32", r"my studies\a&b.yaml", r'"my studies\a&b.yaml"'),
        ("linux", "my $tudy.yaml", "'my $tudy.yaml'"),
    ],
)
def test_the_next_step_is_quoted_for_the_users_shell(monkeypatch, platform, path, typed):
    monkeypatch.setattr(sys, "platform", platform)
    assert bfmix.cli.init._quoted(path) == typed


@pytest.mark.parametrize("legacy", [True, False])
def test_the_legacy_console_gets_no_colour_codes(write_study, capsys, monkeypatch, legacy):
    write_study()
    result = bfmix.check("spec.yaml")
    with monkeypatch.context() as patch:
        patch.setattr("rich.console.detect_legacy_windows", lambda: legacy)
        patch.setattr(streams, "is_terminal", lambda stream: True)
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(sys, "platform", "win32")
        bfmix.show(result)
    assert ("\x1b[" in capsys.readouterr().out) is not legacy
