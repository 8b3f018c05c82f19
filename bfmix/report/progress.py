"""Progress on standard error, shown only once the work has proved long: a bar on a terminal, and lines elsewhere."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bfmix.report.durations import duration
from bfmix.streams import tell

# All in seconds.
DELAY = 1.0  # before the bar appears
REFRESH = 0.1
FIRST_LINE = 10.0  # the gap between lines then doubles, so that a long job leaves a short log
LONGEST_GAP = 60.0
HEAD_START = 0.5  # steps done this soon, such as the exact models, say nothing about the pace of the rest


class Stage(NamedTuple):
    """One count of steps. A command may have several in turn, such as its fits and then its draws."""

    started: float
    done: int = 0
    total: int | None = None
    head_start: int = 0  # the steps that were done at once


class Pace:
    """How far the work has come, and how long its present stage will still take."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._started = clock()
        self.stage = Stage(self._started)  # replaced whole, since another thread reads it

    def report(self, done: int, total: int) -> None:
        """Record the steps done and their total."""
        now, stage = self._clock(), self.stage
        if total != stage.total or done == 0 < stage.done:
            stage = Stage(now, total=total)
        head_start = done if now - stage.started < HEAD_START else stage.head_start
        self.stage = stage._replace(done=done, head_start=head_start)

    def elapsed(self) -> float:
        return self._clock() - self._started

    def remaining(self) -> str:
        """The time left in words, or nothing while there is no pace to go by."""
        stage = self.stage
        timed_steps = stage.done - stage.head_start
        if stage.total is None or timed_steps <= 0 or stage.done >= stage.total:
            return ""
        seconds_a_step = (self._clock() - stage.started) / timed_steps
        return f"about {duration(seconds_a_step * (stage.total - stage.done))} left"


Display = Callable[[str, Pace, Callable[[float], bool]], None]
"""Shows a label and a pace. Its last argument waits up to some seconds, and says whether the work has ended."""


def draw_bar(label: str, pace: Pace, ended_within: Callable[[float], bool]) -> None:
    """The display for a terminal, which leaves no trace."""
    if ended_within(DELAY):
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[time]}")
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None, time="")
        while not ended_within(REFRESH):
            stage, time_text = pace.stage, pace.remaining() or f"{duration(pace.elapsed())} so far"
            bar.update(task, completed=stage.done, total=stage.total, time=time_text, refresh=True)


def print_lines(label: str, pace: Pace, ended_within: Callable[[float], bool]) -> None:
    """The display for a log: a line now and then."""
    gap = FIRST_LINE
    while not ended_within(gap):
        stage, facts = pace.stage, [f"{duration(pace.elapsed())} so far"]
        if stage.total:
            facts.insert(0, f"{stage.done:,} of {stage.total:,} done")
        if remaining := pace.remaining():
            facts.append(remaining)
        tell(f"{label}: {', '.join(facts)}")
        gap = min(2 * gap, LONGEST_GAP)


@contextmanager
def progress_bar(label: str, display: Display = draw_bar) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the steps done and their total."""
    pace, ended = Pace(), threading.Event()
    # A thread, because one model alone may take long enough to need the display.
    thread = threading.Thread(target=display, args=(label, pace, ended.wait), daemon=True)
    thread.start()
    try:
        yield pace.report
    finally:
        ended.set()
        thread.join()
