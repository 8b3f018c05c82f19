"""Spread tasks over the cores, without paying for workers on small jobs."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Result = TypeVar("Result")

WORTHWHILE = 1.2  # seconds of remaining work that repay starting workers
WARM_UP = 0.15  # seconds of work here before judging the rest
CHUNK_SECONDS = 0.3


def _run_chunk(function: Callable[[Task], Result], chunk: Sequence[Task]) -> list[Result]:
    with threadpool_limits(1):
        return [function(task) for task in chunk]


def map_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], *, jobs: int | None = None
) -> Iterator[Result]:
    """The results in order. The clock decides only where a task runs, never what it gives."""
    started = time.perf_counter()
    for done, task in enumerate(tasks):
        elapsed, left = time.perf_counter() - started, len(tasks) - done
        if jobs != 1 and left > 1 and elapsed > WARM_UP and elapsed / max(done, 1) * left > WORTHWHILE:
            yield from _in_workers(function, tasks[done:], jobs, elapsed / max(done, 1))
            return
        yield function(task)


def _in_workers(
    function: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None, seconds_each: float
) -> Iterator[Result]:
    import joblib

    workers = min(jobs or joblib.cpu_count(), len(tasks))
    size = max(min(math.ceil(CHUNK_SECONDS / seconds_each), len(tasks) // (4 * workers)), 1)
    calls = (joblib.delayed(_run_chunk)(function, tasks[start : start + size]) for start in range(0, len(tasks), size))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        for results in joblib.Parallel(workers, return_as="generator", batch_size=1)(calls):
            yield from results
