from pytest import approx

import bfmix
from bfmix.jzs import normal


def test_each_setting_is_a_run_and_no_model_is_fitted_twice(monkeypatch, four_models, trials):
    fit_models, calls = normal.fit_models, []

    def counting(design, models, *arguments, **options):
        calls.append(len(models))
        return fit_models(design, models, *arguments, **options)

    monkeypatch.setattr(normal, "fit_models", counting)
    grid = {"terms": {"cond": [0.25, 0.5, 1], "cond:id": [0.1, 1]}}
    result = bfmix.sensitivity({**four_models, "sensitivity": grid}, trials)
    assert calls[0] == 1 + 3 + 2 + 6
    for row, setting in zip(result.scales.to_dict("records"), result.settings, strict=True):
        alone = bfmix.run(four_models, trials, scales={"cond": row["terms.cond"], "cond:id": row["terms.cond:id"]})
        assert setting.models["log_bf"].tolist() == approx(alone.models["log_bf"].tolist(), abs=1e-9)


def test_the_summary_has_each_range_and_change_of_direction(four_models, trials):
    result = bfmix.sensitivity({**four_models, "scales": {"random": 1}, "sensitivity": {"fixed": [0.5, 1e3]}}, trials)
    narrow, wide = result.inclusion.query("term == 'cond'")["log_bf"]
    summary = result.summary.set_index(["kind", "name"])
    assert wide < 0 < narrow
    assert summary.loc["inclusion", "cond"][["min_log_bf", "max_log_bf"]].tolist() == [wide, narrow]
    assert summary["direction_changes"]["inclusion"].tolist() == [True, False]
    assert [setting.best for setting in result.settings] == ["M4", "M3"]


def test_by_default_scales_are_halved_and_doubled(four_models, trials):
    scales = bfmix.sensitivity(four_models, trials).scales
    assert (set(scales["fixed"]), set(scales["random"]), len(scales)) == ({0.25, 0.5, 1}, {0.5, 1, 2}, 36)
    assert set(scales["slope"]) == {0.05, 0.1, 0.2, 1}
