"""The sentences of the results, checked against plain calculations on simulated data."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.report.api import document_of
from bfmix.report.formats.outline import sections
from bfmix.report.prose.sizes import amount, ratio

NUMBER = r"(\N{MINUS SIGN}?[\d.]+)"
ONE_WAY = {"response": "score", "factors": ["group"], "space": {"full": "group"}}
TWO_WAY = {"response": "score", "factors": ["group", "time"], "space": {"full": "group*time"}}


def study(drug=0.0, interaction=0.0, size=60):
    """Each cell has the same noise with a mean of 0, so its mean is exactly the stated one."""
    noise = np.random.default_rng(1).normal(size=size)
    noise -= noise.mean()
    cells = []
    for group, time in product(["drug", "placebo"], ["early", "late"]):
        mean = 10 + drug * (group == "drug") + interaction * (group == "drug") * (1 if time == "late" else -1)
        cells.append(pd.DataFrame({"group": group, "time": time, "score": mean + noise}))
    return pd.concat(cells, ignore_index=True)


def results_of(spec, rows, command=bfmix.run):
    return " ".join(document_of(command(spec, rows, jobs=1)).write_up()[1:])


def numbers(pattern, text):
    match = re.search(pattern.replace("#", NUMBER), text)
    assert match, text
    return [float(value.replace("\N{MINUS SIGN}", "-")) for value in match.groups()]


@pytest.mark.parametrize("command", [bfmix.run, bfmix.estimate])
@pytest.mark.parametrize("levels", [["drug", "placebo"], ["placebo", "drug"]])
@pytest.mark.parametrize(("effect", "high", "low"), [(2, "drug", "placebo"), (-2, "placebo", "drug")])
def test_the_direction_and_size_follow_the_data(command, levels, effect, high, low):
    rows = study(drug=effect)
    text = results_of({**ONE_WAY, "levels": {"group": levels}}, rows, command)
    pattern = rf"score was higher for {high} \(estimated mean #\) than for {low} \(#\), by #, 95% CrI \[#, #\]"
    means, margin = rows.groupby("group")["score"].mean(), 1.97 * rows.groupby("group")["score"].std().mean() / 60**0.5
    assert numbers(pattern, text) == pytest.approx([means[high], means[low], 2, 2 - margin, 2 + margin], abs=0.03)


@pytest.mark.parametrize(("effect", "opening"), [(0, "evidence against"), (0.22, "inconclusive about")])
def test_no_direction_is_claimed_without_support(effect, opening):
    text = results_of(ONE_WAY, study(drug=effect))
    assert f"{opening} an effect of group" in text
    assert "higher" not in text
    assert numbers("for placebo minus drug was #,", text) == pytest.approx([-effect], abs=0.03)


def test_a_decision_comes_first_and_its_threshold_rules():
    spec = {**TWO_WAY, "decisions": {"change": {"inclusion": "time", "across": "matched", "support": 1000}}}
    rows = study(drug=2)
    text = results_of(spec, rows.assign(score=rows["score"] + 0.4 * (rows["time"] == "late")))
    assert 3 < numbers(r"inconclusive about a main effect of time \(BF₁₀ = #", text)[0] < 1000
    assert text.index("“change”") < text.index("a main effect of group")
    assert text.count("main effect of time") == 1
    assert "higher for late" not in text


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interaction_gives_its_simple_effects_and_qualifies_the_main_effect(sign):
    text = results_of(TWO_WAY, study(drug=2, interaction=sign))
    simple = numbers("for placebo minus drug was # for early and # for late", text)
    assert simple == pytest.approx([-2 + sign, -2 - sign], abs=0.06)
    assert "This is an average over time, and is qualified by the group \N{MULTIPLICATION SIGN} time" in text


def test_a_contrast_that_goes_against_its_prediction_says_so():
    contrast = {"factor": "group", "weights": {"placebo": 1, "drug": -1}, "direction": "positive"}
    text = results_of({**ONE_WAY, "contrasts": {"gain": contrast}}, study(drug=1))
    assert "evidence against a positive value of the contrast “gain”" in text
    assert numbers(r"its estimate was #, [^.]*\S+ \S+, which is opposite", text) == pytest.approx([-1], abs=0.05)
    assert "higher for drug" in text


@pytest.mark.parametrize(("drug", "high", "low"), [(160, "drug", "placebo"), (40, "placebo", "drug")])
def test_a_binomial_response_has_probabilities_and_an_odds_ratio(drug, high, low):
    hits = {"drug": drug, "placebo": 100}
    rows = pd.DataFrame([(group, int(k < hits[group])) for group in hits for k in range(200)], columns=["group", "hit"])
    text = results_of({**ONE_WAY, "response": "hit", "family": "binomial"}, rows)
    found = numbers(rf"of hit = 1 was higher for {high} \(#\) than for {low} \(#\), with an odds ratio of #,", text)
    assert found == pytest.approx([hits[high] / 200, hits[low] / 200, 4], rel=0.1)


def test_the_sample_is_counted_by_group_with_its_losses_and_drop_out():
    rows = study(size=20).assign(id=np.tile(np.arange(20), 4) + np.repeat([0, 100], 40), ok=1)
    rows.loc[rows["id"] < 2, "ok"] = 0
    rows.loc[(rows["id"] >= 110) & (rows["time"] == "late"), "score"] = np.nan
    rows["score"] += np.random.default_rng(2).normal(size=80)
    spec = {**TWO_WAY, "random": ["id"], "space": {"full": "group*time + id"}}
    text = results_of({**spec, "exclude": [{"each": "id", "mean": {"ok": {"below": 0.5}}}]}, rows)
    assert "38 of the 40 participants (n = 18 for drug and 20 for placebo)" in text
    assert "having lost 2 to the exclusions (2 with group = drug)" in text
    assert "with data was 38 at early and 28 at late. With up to 26.3% of them absent" in text


def test_a_warning_is_carried_without_its_advice():
    result = bfmix.run(ONE_WAY, study(drug=2), jobs=1)
    warning = 'The prior scale overrules the data for "group". It is understated. Try a smaller scale with --scale.'
    text = " ".join(document_of(replace(result, warnings=(warning,))).write_up()[1:])
    assert "see the caution below" in text
    assert "A caution: the prior scale overrules the data for “group”. It is understated. The largest" in text


def test_a_large_space_is_summarised_and_every_term_is_counted():
    rows = pd.DataFrame(list(product([1, 2], repeat=4)) * 8, columns=list("ABCD"))
    rows["y"] = 2 * rows["A"] + np.random.default_rng(3).normal(size=len(rows))
    text = results_of({"response": "y", "factors": list("ABCD"), "space": {"full": "A*B*C*D"}}, rows)
    assert "y was higher for A = 2" in text
    assert text.count(". ") < 14
    named = len(re.findall(r"(?:effect of [A-D]|interaction) \(BF", text))
    assert named + sum(map(int, re.findall(r"(\d+) further terms", text))) == 15


@pytest.mark.parametrize(("overall", "shown"), [(-5.0, "148"), (-0.5, "1.65")])
def test_matched_models_alone_do_not_carry_a_claim_that_all_the_models_contradict(overall, shown):
    result = bfmix.run(TWO_WAY, study(drug=2), jobs=1)
    inclusion = result.full["inclusion"].assign(log_bf=overall, log_bf_matched=2.0)
    text = " ".join(replace(result, full={**result.full, "inclusion": inclusion}).paragraphs[1:])
    assert f"mixed on a main effect of group (BF₁₀ = 7.39; in any form, BF₀₁ = {shown})" in text
    assert "higher" not in text
    assert "qualified" not in text


def test_long_results_are_set_in_paragraphs_and_mixed_terms_are_never_called_inconclusive():
    rows = pd.DataFrame(list(product([1, 2], repeat=4)) * 8, columns=list("ABCD"))
    rows["y"] = np.random.default_rng(3).normal(size=len(rows))
    result = bfmix.run({"response": "y", "factors": list("ABCD"), "space": {"full": "A*B*C*D"}}, rows, jobs=1)
    inclusion = result.full["inclusion"].assign(log_bf=-2.0, log_bf_matched=2.0)
    _, sample, *hypotheses, models = replace(result, full={**result.full, "inclusion": inclusion}).paragraphs
    assert sample.startswith("There were 128 observations") and models.startswith("The most probable model")
    text = " ".join(hypotheses)
    assert text.count("The evidence was mixed on") == 9 and "mixed on 7 further terms" in text
    assert "inconclusive" not in text


def test_the_figure_of_each_term_follows_the_table_of_effects():
    titles = [section.title for section in sections(document_of(bfmix.run(ONE_WAY, study(drug=2), jobs=1)))]
    assert titles[titles.index("Effects on score") + 1] == "Estimated means by group"


def test_models_that_differ_in_two_terms_are_no_evidence_on_either():
    rows = study(drug=2)
    rows["score"] += 0.8 * (rows["time"] == "late")  # a clear effect, but the smaller one
    text = results_of({"response": "score", "factors": ["group", "time"], "models": {"a": "group", "b": "time"}}, rows)
    assert "against the models with an effect of time, which differed from the rest in other terms too" in text
    assert "higher" not in text


def test_labels_that_two_factors_share_get_their_factor():
    rows = study(drug=2).replace({"drug": "high", "placebo": "low", "late": "high", "early": "low"})
    assert "higher for group = high" in results_of(TWO_WAY, rows)


def test_a_simulation_states_its_design_and_its_rates():
    design = {"participants": [6, 30], "trials": 4, "within": {"A": 2}, "effects": {"A": 1}, "replications": 20}
    spec = {
        "response": "y",
        "factors": ["A"],
        "random": ["id"],
        "space": {"full": "A + id"},
        "decisions": {"effect": {"inclusion": "A", "support": 10}},
        "simulate": {**design, "target": {"decision": "effect", "probability": 0.95}},
    }
    result = bfmix.simulate(spec, jobs=1)
    methods, *paragraphs = document_of(result).write_up()
    results = " ".join(paragraphs)
    assert "had 6 or 30 participants; 4 trials in each cell; and an effect of 1 for A" in methods
    small = numbers("was true, a fixed sample size gave support in #% of data sets and [^;]* with 6 part", results)
    assert small == pytest.approx([100 * result.decisions["support"][0]])
    assert "the smallest simulated sample that reached it was 30 participants (100.0%" in results


def test_the_group_sizes_name_their_factors_if_there_are_several():
    text = results_of(TWO_WAY, study(size=10))
    assert "by group, n = 20 for drug and 20 for placebo; by time, n = 20 for early and 20 for late" in text


@pytest.mark.parametrize("command", [bfmix.run, bfmix.estimate, bfmix.sensitivity])
def test_a_large_loss_of_rows_is_stated_once_with_its_share(command):
    rows = study(drug=1)
    rows.loc[::4, "score"] = np.nan
    result = command(ONE_WAY, rows, jobs=1)
    assert any("were dropped" in warning for warning in result.warnings)
    text = " ".join(result.paragraphs)
    assert "dropped 60 rows (25.0%) with missing values (60 in score), leaving 180" in text
    assert text.count("dropped") == 1


def test_the_probability_of_a_term_says_when_it_is_also_that_of_other_terms():
    text = results_of(TWO_WAY, study(interaction=1), bfmix.estimate)
    assert "main effect of group (posterior probability above 0.999 for group mattering in any form)" in text
    assert "time interaction (posterior probability above 0.999)," in text
    tied = {"response": "score", "factors": ["group", "time"], "models": {"none": "1", "both": "group + time"}}
    text = results_of(tied, study(drug=2), bfmix.estimate)
    assert "effect of time (posterior probability above 0.999 for group + time together)" in text


def test_an_interval_that_the_null_value_ends_says_so():
    assert "ends exactly at no effect includes it" in results_of(ONE_WAY, study(drug=0.35), bfmix.estimate)
    assert "ends exactly" not in results_of(ONE_WAY, study(drug=2), bfmix.estimate)


def test_rounding_does_not_hide_that_an_interval_includes_no_effect():
    row = {"mean": 0.18, "median": 0.18, "lower": -0.004, "upper": 0.38}
    assert "[\N{MINUS SIGN}0.004, 0.380]" in amount(row)
    assert "[0.996, 1.462]" in ratio(row)


def with_income(rows):
    """The log of the score rises by 0.00001 a unit of income."""
    income = np.random.default_rng(4).uniform(0, 100_000, len(rows))
    return rows.assign(income=income, score=rows["score"] * np.exp(income / 100_000))


def test_sizes_on_a_transformed_scale_name_it_and_a_small_ratio_keeps_its_digits():
    contrasts = {"rich": {"covariate": "income"}, "gain": {"pairs": "group"}}
    spec = {**ONE_WAY, "covariates": ["income"], "space": "group + income", "transform": "log", "contrasts": contrasts}
    result = bfmix.run(spec, with_income(study(drug=2)), jobs=1)
    text = " ".join(result.paragraphs)
    assert "] in log(score) per unit of income." in text and "] in log(score)." in text
    assert numbers("per unit of income by [^a]*, a ratio of geometric means of #,", text) == pytest.approx([1.00001])
    (table,) = (table for table in document_of(result).report_tables if "ratios" in table.title)
    median, lower, upper = (float(texts[0]) for _, texts in table.cells([1])[2:])
    assert 1 < lower < median < upper < 1.00002


def test_an_inverse_says_which_way_it_runs():
    methods = bfmix.run({**ONE_WAY, "transform": "inverse"}, study(drug=2), jobs=1).paragraphs[0]
    assert "a higher -1/score means a higher score" in methods


@pytest.mark.parametrize("command", [bfmix.run, bfmix.estimate])
def test_estimates_are_called_adjusted_where_they_can_differ_from_the_descriptives(command):
    rows, adjusted = study(drug=2), "can differ from the observed means"
    assert adjusted not in results_of(TWO_WAY, rows, command)
    assert adjusted in results_of(TWO_WAY, rows.iloc[30:], command)
    ancova = {**ONE_WAY, "covariates": ["income"], "space": "group + income"}
    assert adjusted in results_of(ancova, with_income(rows), command)


@pytest.mark.parametrize("command", [bfmix.run, bfmix.sensitivity, bfmix.sequential, bfmix.batch])
def test_a_table_says_when_other_terms_can_drive_a_bayes_factor(command):
    def notes(spec):
        tables = document_of(command(spec, study(drug=2, size=5).sample(frac=1, random_state=1), jobs=1)).visible_tables
        return " ".join(note for table in tables for note in table.notes)

    ladder = {"response": "score", "factors": ["group", "time"], "models": {"0": "1", "1": "time", "2": "time + group"}}
    assert 'Other terms can drive the BF of "time":' in notes(ladder)
    assert "Other terms" not in notes(TWO_WAY)


@pytest.mark.parametrize(("second", "noted"), [("B", True), ("1", False)])
def test_a_simulation_says_when_other_terms_can_drive_a_bayes_factor(second, noted):
    design = {"participants": 4, "between": {"A": 2, "B": 2}, "replications": 2}
    spec = {"response": "y", "factors": ["A", "B"], "models": {"first": "A", "second": second}, "simulate": design}
    notes = " ".join(document_of(bfmix.simulate(spec, jobs=1)).notes)
    assert ('Other terms can drive the BF of "A"' in notes) == noted


def test_levels_that_are_codes_get_their_factor_in_a_contrast():
    rows = study(drug=2).assign(group=lambda rows: (rows["group"] == "drug").astype(int))
    spec = {**ONE_WAY, "contrasts": {"gain": {"factor": "group", "weights": {"1": 1, "0": -1}}}}
    assert "the difference for group = 1 minus group = 0." in bfmix.run(spec, rows, jobs=1).paragraphs[0]


def test_the_results_say_that_probabilities_are_those_of_a_typical_person():
    rows = study(drug=1).assign(id=np.tile(np.arange(10), 24), hit=lambda rows: (rows["score"] > 10).astype(int))
    spec = {**ONE_WAY, "response": "hit", "family": "binomial"}
    assert "for a typical id" in results_of({**spec, "random": ["id"], "space": "group + id"}, rows)
    assert "typical" not in results_of(spec, rows)
