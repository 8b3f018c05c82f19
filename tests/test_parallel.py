"""Workers, signals and the settings that belong to the whole process."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import bfmix
from bfmix.parallel import map_threads, one_blas_thread, threads

PATIENCE = 60  # seconds before a test gives up on another process
needs_workers = pytest.mark.skipif(joblib.cpu_count() < 2 or os.name != "posix", reason="needs two cores and signals")

# The real command line around a command whose two tasks write their process ids and then wait.
WAITING_COMMAND = """
import os, pathlib, sys, time
import bfmix.cli, bfmix.cli.app
from bfmix.parallel import map_tasks

def task(name):
    pathlib.Path(f"{name}-{os.getpid()}.started").touch()
    time.sleep(120)

@bfmix.cli.app.app.command()
def wait():
    list(map_tasks(task, ["a", "b"], jobs=2, seconds_each=10))

sys.exit(bfmix.cli.main())
"""


@pytest.fixture
def waiting(tmp_path):
    """A running command, and the process ids of its two workers."""
    arguments = [sys.executable, "-c", WAITING_COMMAND, "wait"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as parent:
        try:
            deadline = time.monotonic() + PATIENCE
            while len(started := list(tmp_path.glob("*.started"))) < 2:
                assert time.monotonic() < deadline and parent.poll() is None
                time.sleep(0.05)
            yield parent, [int(path.stem.split("-")[1]) for path in started]
        finally:
            parent.kill()


@needs_workers
def test_a_killed_worker_is_an_error_and_not_a_failed_decision(waiting):
    parent, workers = waiting
    os.kill(workers[0], signal.SIGKILL)
    _, errors = parent.communicate(timeout=PATIENCE)
    assert parent.returncode == 2
    assert errors.startswith("error: a worker process was killed") and errors.count("\n") == 1


@needs_workers
def test_sigterm_stops_the_workers_quietly(waiting):
    parent, _ = waiting
    parent.terminate()
    _, errors = parent.communicate(timeout=PATIENCE)  # the workers hold this pipe open for as long as they live
    assert (parent.returncode, errors) == (143, "")


@needs_workers
def test_workers_end_with_a_parent_that_is_killed_outright(waiting):
    parent, _ = waiting
    parent.kill()
    _, errors = parent.communicate(timeout=PATIENCE)
    assert "Traceback" not in errors


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.skipif(blas_threads() <= {1}, reason="BLAS has no threads to limit")
def test_threads_that_overlap_keep_the_blas_limit_and_then_restore_it():
    arrived = threading.Barrier(4)

    def limits_seen(turn):
        arrived.wait(PATIENCE)
        with one_blas_thread(), one_blas_thread():
            time.sleep(0.02 * turn)  # so that they would leave in the order in which they came
            return blas_threads()

    before = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(limits_seen, range(1, 5))) == [{1}] * 4
    assert blas_threads() == before


@pytest.mark.parametrize("command", ["run", "sensitivity", "estimate", "sequential"])
def test_a_callers_numpy_error_state_changes_nothing(command, trials, four_models):
    rows = trials.assign(rt=trials["rt"] + 1e5 * (trials["cond"] == "hard"))  # so that posteriors underflow
    expected = bfmix.to_json(getattr(bfmix, command)(four_models, rows))
    with np.errstate(all="raise"):
        assert bfmix.to_json(getattr(bfmix, command)(four_models, rows)) == expected
        assert set(np.geterr().values()) == {"raise"}


def test_threads_keep_the_order_and_numpys_error_state():
    with threads(2), np.errstate(divide="ignore"):
        results = map_threads(lambda k: (k, np.geterr()["divide"]), range(20))
    assert results == [(k, "ignore") for k in range(20)]


def test_one_job_starts_no_thread():
    with threads(1):
        assert set(map_threads(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}


@needs_workers
def test_an_error_in_one_thread_stops_the_others():
    started, steps = threading.Event(), []

    def step(number):
        started.set()
        steps.append(number)
        time.sleep(0.01)

    def task(fails):
        if fails:
            started.wait(PATIENCE)
            raise KeyError
        map_threads(step, range(2000))

    with threads(2), pytest.raises(KeyError):
        map_threads(task, [True, False])
    assert len(steps) < 2000
