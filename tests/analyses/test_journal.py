import math

import pytest

from bfmix.errors import OutputError
from bfmix.inference.journal import Journal, journal_key


def test_values_come_back_exactly(tmp_path):
    value = {"x": [0.1 + 0.2, 5e-324, -1.7976931348623157e308, math.inf], "text": "line\nbreak é"}
    Journal(tmp_path / "new" / "j", resume=False).put("a", value)
    journal = Journal(tmp_path / "new" / "j", resume=True)
    assert journal.get("a") == value
    assert journal.get("b") is None


def test_a_kill_at_any_byte_loses_only_the_last_entry(tmp_path):
    path = tmp_path / "j"
    journal = Journal(path, resume=False)
    journal.put("a", 1.25)
    whole = path.stat().st_size
    journal.put("b", [123.456, "x"])
    content = path.read_bytes()
    for size in range(whole, len(content)):
        path.write_bytes(content[:size])
        Journal(path, resume=True).put("c", 3)
        resumed = Journal(path, resume=True)
        assert [resumed.get(key) for key in "abc"] == [1.25, None, 3]


def test_a_fresh_run_ignores_earlier_work_but_keeps_it(tmp_path):
    Journal(tmp_path / "j", resume=False).put("a", 1)
    fresh = Journal(tmp_path / "j", resume=False)
    fresh.put("b", 2)
    assert fresh.get("a") is None
    assert Journal(tmp_path / "j", resume=True).get("a") == 1
    fresh.discard()
    assert not list(tmp_path.iterdir())


def test_keys_cover_the_version(monkeypatch):
    before = journal_key({"plan": 1}, "hash")
    assert before != journal_key({"plan": 1}, "other")
    monkeypatch.setattr("bfmix.inference.journal.__version__", "99")
    assert before != journal_key({"plan": 1}, "hash")


def test_an_unwritable_place_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="cannot keep finished work"):
        Journal(tmp_path / "file" / "j", resume=False).put("a", 1)
