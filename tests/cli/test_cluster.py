"""A local Dask cluster gives the results of one process, even when a worker dies."""

import os
import signal

import pytest

from bfmix.inference.journal import Journal

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    """Two worker processes on loopback."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    folder = str(tmp_path_factory.mktemp("workers"))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **settings) as local:
        patience = {"distributed.comm.timeouts.connect": "3s"}  # else Dask waits 30 s for the dead worker's results
        with dask.config.set(patience):
            yield local


@pytest.fixture
def killed(cluster, monkeypatch):
    """Kill a worker as the second result arrives. The list then holds its process id."""
    put, results, victims = Journal.put, [], []

    def put_and_kill(journal, key, value):
        results.append(key)
        if len(results) == 2:
            victims.append(cluster.workers[0].pid)
            os.kill(victims[0], signal.SIGKILL)
        put(journal, key, value)

    def arm():
        monkeypatch.setattr(Journal, "put", put_and_kill)
        return victims

    return arm


def assert_same_on_cluster(cli, cluster, killed, *command):
    here = cli(*command, "--json", "-", "--jobs", 1)
    victims = killed()
    there = cli(*command, "--json", "-", "--scheduler", cluster.scheduler_address)
    assert len(victims) == 1
    assert (here.status, there.status) == (0, 0)
    assert there.out == here.out


def test_simulate(write_study, cli, cluster, killed):
    write_study(
        simulate={"participants": [6, 7, 8, 9], "trials": [2, 3, 4, 5], "within": {"cond": 2}, "replications": 20}
    )
    assert_same_on_cluster(cli, cluster, killed, "simulate", "spec.yaml")


def test_batch(write_study, cli, cluster, killed, trials):
    write_study()
    for number in range(24):
        trials.assign(rt=trials["rt"] ** (1 + number / 10)).to_csv(f"lab{number:02}.csv", index=False)
    assert_same_on_cluster(cli, cluster, killed, "batch", "spec.yaml", "lab*.csv")
