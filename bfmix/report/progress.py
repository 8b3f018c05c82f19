"""A progress bar on standard error that appears only once the work has proved long."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY = 1.0  # seconds
REFRESH = 0.1


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the steps done and their total."""
    finished = threading.Event()
    latest: tuple[int, int | None] = (0, None)

    def report(done: int, total: int) -> None:
        nonlocal latest
        latest = done, total

    def draw() -> None:
        if finished.wait(DELAY):
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=None)
            while not finished.wait(REFRESH):
                done, total = latest
                bar.update(task, completed=done, total=total, refresh=True)

    # A thread, because one model alone may take long enough to need the bar.
    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield report
    finally:
        finished.set()
        thread.join()
