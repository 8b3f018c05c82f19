"""Spread tasks over the cores or over a Dask cluster, without paying for workers on small jobs."""

import math
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from bfmix.errors import BfmixError, Place

Task = TypeVar("Task")
Result = TypeVar("Result")

WORTHWHILE = 1.2  # seconds of remaining work that repay starting workers
WARM_UP = 0.15  # seconds of work here before judging the rest
CHUNK_SECONDS = 0.3
CLUSTER_PATIENCE = 15  # seconds to wait for a scheduler and for its first worker
PARENT_POLL = 0.2  # seconds between a worker's checks that its parent is alive
MAX_THREADS = 8  # more would mostly wait for Python's lock

_BLAS_LIMIT = threading.RLock()  # held by the thread that has lowered the limit
_THREADS = ContextVar("threads", default=1)  # how many `map_threads` may use here
_ABANDONED: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())  # of the enclosing maps


@cache
def _blas_libraries() -> ThreadpoolController:
    """The loaded BLAS libraries. They are looked for only once, since that takes as long as a small fit."""
    import numpy  # noqa: F401 (it loads the one that bfmix uses)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. Small solves gain nothing from more, and would round differently.

    The limit may belong to the whole process, so threads that have to lower it take turns. Where it is 1 already, as
    in the command line and in workers, they run side by side.
    """
    with _BLAS_LIMIT:
        blas = _blas_libraries()
        if any(library.num_threads != 1 for library in blas.lib_controllers):
            with blas.limit(limits=1):
                yield
            return
    yield


@contextmanager
def threads(jobs: int | None) -> Iterator[None]:
    """Let `map_threads` use this many threads, or by default one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    token = _THREADS.set(min(jobs or MAX_THREADS, cores))
    try:
        yield
    finally:
        _THREADS.reset(token)


def map_threads(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """The results in order, for work that is mostly inside numpy. Unlike workers, threads start at once.

    Threads for which there is no task go to the calls of `map_threads` inside the tasks.
    """

    def run(task: Task) -> Result:
        if any(event.is_set() for event in _ABANDONED.get()):
            raise InterruptedError
        return function(task)

    count = min(_THREADS.get(), len(tasks))
    if count <= 1:
        return [run(task) for task in tasks]
    from concurrent.futures import ThreadPoolExecutor

    context, abandoned = copy_context(), threading.Event()  # the context also holds numpy's error state
    context.run(_THREADS.set, _THREADS.get() // count)
    context.run(_ABANDONED.set, (*_ABANDONED.get(), abandoned))
    with ThreadPoolExecutor(count) as pool:
        try:
            return list(pool.map(lambda task: context.copy().run(run, task), tasks))
        finally:
            abandoned.set()  # after an error or Ctrl-C, the running tasks stop at their next map


def map_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    seconds_each: float = 0.0,
) -> Iterator[Result]:
    """The results in order. The clock decides only where a task runs, never what it gives.

    `tasks` is indexed as the work goes on, so it may load lazily. `seconds_each` is a first guess at a task's time.
    """
    if scheduler:
        yield from _on_cluster(function, tasks, scheduler)
        return
    started = time.perf_counter()
    for done in range(len(tasks)):
        elapsed, left = time.perf_counter() - started, len(tasks) - done
        if elapsed > WARM_UP:
            seconds_each = elapsed / max(done, 1)
        if jobs != 1 and left > 1 and seconds_each * left > WORTHWHILE:
            yield from _in_workers(function, tasks, range(done, len(tasks)), jobs, seconds_each)
            return
        yield function(tasks[done])


def _run_chunk(function: Callable[[Task], Result], chunk: Sequence[Task]) -> list[Result]:
    with one_blas_thread():
        return [function(task) for task in chunk]


def _in_workers(
    function: Callable[[Task], Result], tasks: Sequence[Task], wanted: range, jobs: int | None, seconds_each: float
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor

    import joblib

    workers = min(jobs or joblib.cpu_count(), joblib.cpu_count(), len(wanted))
    size = max(min(math.ceil(CHUNK_SECONDS / seconds_each), len(wanted) // (4 * workers)), 1)
    chunks = ([tasks[k] for k in wanted[start : start + size]] for start in range(0, len(wanted), size))
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_follow_parent, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(workers, return_as="generator", batch_size=1)
    try:
        with _interrupts_ignored():
            finished = parallel(joblib.delayed(_run_chunk)(function, chunk) for chunk in chunks)
        for results in finished:
            try:
                yield from results
            except GeneratorExit:  # the caller met an error or Ctrl-C
                with warnings.catch_warnings(action="ignore"):  # joblib remarks on the tasks that this cancels
                    finished.close()
                raise
    except BrokenExecutor:
        raise BfmixError(
            "a worker process was killed, most likely because memory ran out. Run again with --jobs 1."
        ) from None


def _follow_parent(parent_id: int) -> None:
    """Make this worker end when its parent does. A parent that is killed cannot stop its workers itself."""

    def watch() -> None:
        if sys.platform == "win32":  # where an orphan keeps its parent's id
            import multiprocessing

            parent = multiprocessing.parent_process()
            if parent is None or parent.sentinel is None:
                return
            parent.join()
        else:
            while os.getppid() == parent_id:
                time.sleep(PARENT_POLL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Workers started meanwhile inherit this. Ctrl-C then stops them through this process, without tracebacks."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _on_cluster(function: Callable[[Task], Result], tasks: Sequence[Task], address: str) -> Iterator[Result]:
    """Dask reruns the tasks of a worker that dies."""
    place = Place("--scheduler")
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BfmixError("a cluster needs Dask. Install bfmix with its extra `cluster`.", place) from None
    from concurrent.futures import CancelledError

    try:
        with Client(address, timeout=CLUSTER_PATIENCE, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=CLUSTER_PATIENCE)
            window = 4 * sum(client.nthreads().values())
            pending: deque[Any] = deque()
            for position in range(len(tasks)):
                pending.append(client.submit(_run_chunk, function, [tasks[position]], pure=False))
                if len(pending) >= window:
                    yield pending.popleft().result()[0]
            while pending:
                yield pending.popleft().result()[0]
    except (OSError, ValueError, CancelledError, KilledWorker) as error:
        remedy = "Check the address, and that the workers run this version of bfmix; --resume keeps finished work."
        raise BfmixError(f'the cluster at "{address}" failed: {error}. {remedy}', place) from None
