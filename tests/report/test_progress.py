import pytest

from bfmix.report.durations import duration
from bfmix.report.progress import Pace, draw_bar, print_lines


class Work:
    """A clock, and work that finishes one step each second on it."""

    def __init__(self, steps):
        self.now, self.steps = 0.0, steps
        self.pace = Pace(lambda: self.now)
        self.pace.report(0, steps)

    def ended_within(self, seconds):
        self.now += seconds
        self.pace.report(min(int(self.now), self.steps), self.steps)
        return self.now >= self.steps


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.1, "1 second"), (7.4, "7 seconds"), (38, "40 seconds"), (100, "2 minutes"), (3 * 3600, "3 hours")],
)
def test_a_duration_is_rounded(seconds, words):
    assert duration(seconds) == words


def test_short_work_prints_no_line(capsys):
    work = Work(9)
    print_lines("Fitting", work.pace, work.ended_within)
    assert capsys.readouterr() == ("", "")


def test_long_work_prints_ever_rarer_lines_to_standard_error(capsys):
    work = Work(150)
    print_lines("Fitting", work.pace, work.ended_within)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines() == [
        "Fitting: 10 of 150 done, 10 seconds so far, about 2 minutes left",
        "Fitting: 30 of 150 done, 30 seconds so far, about 2 minutes left",
        "Fitting: 70 of 150 done, 70 seconds so far, about 80 seconds left",
        "Fitting: 130 of 150 done, 2 minutes so far, about 20 seconds left",
    ]


def test_the_bar_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    work = Work(5)
    draw_bar("Fitting", work.pace, work.ended_within)
    assert "about 3 seconds left" in capsys.readouterr().err


def test_steps_done_at_once_do_not_set_the_pace():
    work = Work(1000)
    work.pace.report(990, 1000)
    work.now = 4
    assert work.pace.remaining() == ""
    work.pace.report(992, 1000)
    assert work.pace.remaining() == "about 15 seconds left"


def test_each_stage_has_its_own_pace():
    work = Work(10)
    work.ended_within(100)
    work.pace.report(0, 10)
    work.now += 2
    work.pace.report(5, 10)
    assert work.pace.remaining() == "about 2 seconds left"
