import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.analyses.batch import command as batch
from bfmix.analyses.batch import parts as batch_parts
from bfmix.report.kinds import from_log

FILES = ["labs/a.csv", "labs/b.csv", "labs/c.csv"]


@pytest.fixture
def labs(write_study, trials):
    """Three files, each with two sites and two responses."""
    write_study(decisions={"H1": {"inclusion": "cond"}})
    Path("labs").mkdir()
    rng = np.random.default_rng(2)
    frames = {}
    for file in FILES:
        noise = rng.normal(size=(2, len(trials))).round(3)
        frames[file] = trials.assign(rt=(trials["rt"] + noise[0]).round(3), score=noise[1], site=trials["age"])
        frames[file].to_csv(file, index=False)
    return frames


@pytest.fixture
def performed(monkeypatch):
    """The data of each analysis that is computed. An analysis of the file in `stop_at` is interrupted."""
    real = batch.perform

    class Log(list):
        stop_at = None

    def perform(task):
        if task.rows.source == log.stop_at:
            raise KeyboardInterrupt
        log.append(task.rows.source)
        return real(task)

    log = Log()
    monkeypatch.setattr(batch, "perform", perform)
    return log


def test_each_analysis_equals_a_run_on_its_rows(labs, four_models):
    result = bfmix.batch("spec.yaml", "labs/*.csv", by="site", responses=["rt", "score"], scales={"fixed": 0.3})
    assert len(result.analyses) == 12 and set(result.results["fixed"]) == {0.3}
    for (file, site, response), rows in result.results.groupby(["file", "group", "response"]):
        frame = labs[f"labs/{file}"]
        alone = bfmix.run({**four_models, "response": response}, frame[frame["site"] == site], scales={"fixed": 0.3})
        for kind, table in ("model", alone.models), ("inclusion", alone.inclusion), ("comparison", alone.comparisons):
            assert rows["log_bf"][rows["kind"] == kind].tolist() == pytest.approx(table["log_bf"].tolist(), abs=1e-9)


def test_the_grid_equals_sensitivity(labs):
    found = bfmix.batch("spec.yaml", FILES[:2], sensitivity=True).inclusion.query("file == 'b.csv'")
    alone = bfmix.sensitivity("spec.yaml", FILES[1])
    expected = alone.inclusion.merge(alone.scales)
    for column in "setting", "fixed", "random", "term", "log_bf":
        assert found[column].tolist() == expected[column].tolist()


def test_bad_files_are_reported_and_the_rest_kept(labs, cli, tmp_path):
    Path("labs/b.csv").write_text("id,cond,rt\np1,easy,1\np1,hard,fast\np2,easy,2\n")
    rows = labs[FILES[2]]
    rows.assign(rt=(rows["cond"] == "easy") + 2 * rows["id"].factorize()[0]).to_csv(FILES[2], index=False)
    done = cli(
        "batch", tmp_path / "spec.yaml", tmp_path / "labs/*.csv", "labs/no*.csv", "--csv", "t", "--json", "r.json"
    )
    analyses = pd.read_csv("t/analyses.csv", index_col="file")
    assert done.status == 2 and "3 of 4 analyses failed" in done.err and "b.csv:3:" in done.err
    assert analyses["status"].tolist() == [0, 2, 2, 2] and "perfectly" in analyses["failure"]["c.csv"]
    assert set(pd.read_csv("t/results.csv")["file"]) == {"a.csv"}
    assert tmp_path.name not in Path("r.json").read_text()


def test_nothing_is_written_if_all_fail(labs, cli):
    done = cli("batch", "spec.yaml", *FILES, "--by", "sight", "--csv", "t")
    assert done.status == 2 and 'Did you mean "site"?' in done.err and not Path("t").exists()


def test_a_required_decision_sets_the_status(labs, write_study, cli):
    write_study(decisions={"H1": {"inclusion": "cond", "support": 1e9, "require": "support"}})
    done = cli("batch", "spec.yaml", *FILES)
    assert done.status == 1 and 'Every analysis: Decision "H1" requires' in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "cond"], "is a variable of the spec"),
        (["--response", "id"], "is a predictor"),
        (["--resume"], "beside the output"),
        (["--json", "labs/b.csv"], "never overwrites"),
    ],
)
def test_wrong_options(labs, cli, options, message):
    done = cli("batch", "spec.yaml", *FILES, *options)
    assert done.status == 2 and message in done.err


def test_another_response_departs_from_the_lock(labs, cli):
    bfmix.lock("spec.yaml")
    command = "batch", "spec.yaml", *FILES, "--response", "rt"
    assert cli(*command, "--locked").status == 0
    assert cli(*command, "--response", "score", "--locked").status == 1
    lock = cli(*command, "--response", "score", "--json", "-").json["provenance"]["lock"]
    assert lock["departures"] == ['response: changed from "rt" to "score"']


def test_resuming_skips_only_unchanged_work(labs, cli, performed):
    command = "batch", "spec.yaml", *FILES, "--jobs", "1", "--json"
    performed.stop_at = FILES[2]
    assert cli(*command, "r.json").status == 130 and not Path("r.json").exists()
    performed.clear()
    assert cli(*command, "r.json", "--resume", "--scale", "fixed=1").status == 130 and performed == FILES[:2]
    labs[FILES[0]].iloc[8:].to_csv(FILES[0], index=False)
    performed.clear()
    performed.stop_at = None
    done = cli(*command, "r.json", "--resume")
    assert done.status == 0 and performed == [FILES[0], FILES[2]] and "1 of 3" in done.err
    assert Path("r.json").read_text() == cli(*command, "-").out
    assert not list(Path().glob(".*journal"))


def test_files_past_the_memory_budget_give_the_same_result(labs, cli, monkeypatch):
    command = "batch", "spec.yaml", *FILES, "--by", "site", "--json", "-"
    expected = cli(*command).out
    monkeypatch.setattr(batch_parts, "MEMORY_BUDGET", 1)
    assert cli(*command).out == expected


def test_a_file_that_changes_on_the_way_is_not_given_the_old_hash(labs, cli, monkeypatch):
    real = batch.perform

    def perform(task):
        labs[FILES[0]].to_csv(FILES[2], index=False)
        return real(task)

    monkeypatch.setattr(batch_parts, "MEMORY_BUDGET", 1)
    monkeypatch.setattr(batch, "perform", perform)
    analyses = cli("batch", "spec.yaml", *FILES, "--jobs", "1", "--json", "-").json["analyses"]
    assert [row["status"] for row in analyses] == [0, 0, 2] and "changed while" in analyses[2]["failure"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(labs, cli, tmp_path, monkeypatch):
    """The workers run in another folder, so they could not open the files."""
    distributed = pytest.importorskip("distributed")
    command = "batch", "spec.yaml", *FILES, "--by", "site", "--response", "rt", "--response", "score", "--json", "-"
    expected = cli(*command).json
    real = batch.map_tasks

    def killing(*arguments, **options):
        for position, outcome in enumerate(real(*arguments, **options)):
            if position == 0:
                cluster.workers[0].process.process.kill()
            yield outcome

    monkeypatch.setattr(batch, "map_tasks", killing)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "elsewhere"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim = cluster.workers[0].pid
        monkeypatch.chdir(tmp_path)
        done = cli(*command, "--scheduler", cluster.scheduler_address)
        assert cluster.workers[0].pid != victim
    assert done.status == 0 and json.loads(done.out) == expected


def test_a_bound_is_never_passed_off_as_a_value(write_study, cli, trials):
    wrong_way = {"formula": "id*cond", "order": {"cond": "easy > hard"}, "each": "id"}
    write_study(
        trials.assign(rt=trials["rt"] + 5 * (trials["cond"] == "hard")),
        models={"free": "id*cond", "reversed": wrong_way},
        comparisons={"order": {"h1": "reversed", "h0": "free"}},
    )
    done = cli("batch", "spec.yaml", "--csv", "t")
    rows = pd.read_csv("t/results.csv", index_col="name")
    assert rows["bound"].dropna().to_dict() == {"reversed": "upper", "order": "upper"}
    assert f"<{from_log(rows['log_bf']['order'])}" in done.out
