"""A second, harsher check: force the sampler on balanced designs, where the exact path gives the answer."""

import itertools
import math

import numpy as np

from benchmarks.calibration.designs import Case, crossing, log_uniform, term
from benchmarks.calibration.reference import Reference
from bfmix.jzs.design import Design
from bfmix.jzs.effects import Evidence
from bfmix.jzs.evaluators import BlockEvaluator
from bfmix.jzs.fit import fit_models
from bfmix.jzs.sampled.sampling import evidence_of, integrate
from bfmix.jzs.target import Target


def draw_balanced(seed: int) -> Case:
    """2 to 2,200 people, effects of up to 1,000 SDs, and scales from 0.003 to 30. W splits the people in two."""
    rng = np.random.default_rng(seed)
    people = 2 * int(np.exp(rng.uniform(0, 7)))
    levels = {"S": people, "A": int(rng.choice([2, 2, 3, 5])), "B": 2, "trial": int(rng.choice([1, 1, 2, 20]))}
    if rng.random() < 0.3:
        del levels["B"]
    factors = crossing(**levels)
    factors["W"] = factors["S"] % 2
    names = [name for name in "ABS" if name in levels]
    terms = [*(subset for size in (1, 2, 3) for subset in itertools.combinations(names, size)), ("W",), ("A", "W")]
    response, largest = rng.normal(size=len(factors["S"])), rng.choice([1, 10, 1000])
    for subset in terms:
        if rng.random() < 0.7:
            size, codes = log_uniform(rng, 0.03, largest), tuple(factors[name] for name in subset)
            response += size * rng.normal(size=[own.max() + 1 for own in codes])[codes]
    effects = [term(*subset) for subset in terms if rng.random() < 0.8] or [term("A")]
    if rng.random() < 0.6:
        model = {effect: log_uniform(rng, 0.003, 30) for effect in effects}
    else:
        model = {effect: 1.0 if effect.random else 0.5 for effect in effects}
    return Case(seed, "cell_means" if levels["trial"] == 1 else "trials", response, factors, {}, model)


def exact_reference(case: Case) -> Reference:
    (found,) = fit_models(Design(case.response, case.factors, {}, case.model), [case.model], 1e-3, jobs=1)
    assert found.method == "exact"
    return Reference(found.log_bf, found.error, 0)


def sample_anyway(design: Design, case: Case, tolerance: float) -> Evidence:
    model = design.merged(case.model)
    target = Target.of(design, model, BlockEvaluator(design, list(model)))
    return evidence_of(integrate(target, tolerance / math.sqrt(2)))
