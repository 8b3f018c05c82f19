"""The analyses that are timed, all on simulated data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bfmix.analyses.simulate.generator import Study, generate

SEED = 1
BOTH_PEERS = "BayesFactor", "lme4"


@dataclass(frozen=True)
class Workload:
    """One row of the benchmark: a simulated study and the spec that analyses it."""

    name: str
    study: Study
    spec: dict[str, Any]
    peers: tuple[str, ...] = ("BayesFactor",)  # those that are tried
    independent: bool = False  # whether the calibration's reference can cope with it
    absent: float = 0.0  # the share of participants who are removed, which makes the groups unequal

    def data(self) -> pd.DataFrame:
        """The simulated rows, with a column for each covariate of the spec."""
        frame = generate(self.study)
        generator = np.random.default_rng(SEED)
        if self.absent:
            people = pd.factorize(frame["id"])[0] if "id" in frame else np.arange(len(frame))
            frame = frame[generator.random(people.max() + 1)[people] >= self.absent]
        for number, name in enumerate(self.spec.get("covariates", ()), start=1):
            # A part of y in each covariate correlates them, and gives them effects from large to negligible.
            frame[name] = (frame["y"] / number + generator.standard_normal(len(frame))).round(4)
        return frame.round({"y": 4})


def space(full: str, rule: str, factors: str, random: tuple[str, ...] = ("id",)) -> dict[str, Any]:
    return {"response": "y", "factors": list(factors), "random": list(random), "space": {"full": full, "rule": rule}}


def accuracy(name: str, of: Study, spec: dict[str, Any], baseline: float = 0.95) -> Workload:
    """The same design with a binomial response, which neither BayesFactor nor the normal reference can fit."""
    return Workload(f"Accuracy: {name}", replace(of, baseline=baseline), spec | {"family": "binomial"}, peers=())


def two_levels(names: str) -> dict[str, int]:
    return dict.fromkeys(names, 2)


def study(people: int, trials: int, within: str, between: str = "", **more: Any) -> Study:
    variances = {("id",): 0.5} | {(name, "id"): 0.05 for name in within} | more.pop("variances", {})
    effects = {(name,): 0.3 for name in (within + between)[:2]}
    return Study(people, trials, two_levels(within), two_levels(between), effects, variances, **more)


STROOP = study(121, 50, "A", loss=0.07)
TWO_BY_TWO = study(75, 15, "AB", loss=0.05)
SEPARATE = space("A*B*id", "separate", "AB")
TRUTH_MODELS = {
    "baseline": "id + B",
    "repetition": "id + B + A + A:id",
    "warning": "id + B + W",
    "additive": "id + B + A + A:id + W",
    "full": "id + B + A + A:id + W + A:W + A:W:id",
}
SCHOOLS = Study(
    participants=4,
    trials=12,
    within={"A": 2},
    between={"school": 40},
    effects={("A",): 0.2, ("school",): tuple(0.1 * (school * 7 % 11) for school in range(40))},
    variances={("id",): 0.2},
    loss=0.3,
)
CROSSED = study(60, 1, "A", items=80, loss=0.3, variances={("item",): 0.3, ("A", "item"): 0.05})
WITH_ITEMS = space("A*id + A*item", "maximal", "A", ("id", "item"))
COVARIATES = [f"x{number}" for number in range(1, 17)]
FIVE_FACTORS = space("A*B*C*D*W + A*B*C*D*id - A:B:C:D:id", "maximal", "ABCDW")

WORKLOADS = (
    Workload(
        "2 x 2 between",
        Study(20, between=two_levels("AB"), participant=None),
        space("A*B", "all", "AB", ()),
        independent=True,
    ),
    Workload("Two conditions, 121 people", STROOP, space("A*id", "separate", "A"), BOTH_PEERS, independent=True),
    Workload(
        "2 x 2 x 2 mixed, 176 people",
        study(88, 20, "AB", "W", loss=0.01),
        {"response": "y", "factors": list("ABW"), "random": ["id"], "models": TRUTH_MODELS},
        BOTH_PEERS,
        independent=True,
    ),
    Workload("2 x 2 within, 75 people", TWO_BY_TWO, SEPARATE, BOTH_PEERS, independent=True),
    Workload("2 x 2 x 2 cell means, 240 people", study(240, 1, "ABC"), space("A*B*C*id - A:B:C:id", "maximal", "ABC")),
    Workload("160 classes in 40 schools", SCHOOLS, space("A + id + school", "separate", "A", ("id", "school"))),
    Workload("60 people by 80 items", CROSSED, space("A*id + A*item", "separate", "A", ("id", "item")), BOTH_PEERS),
    Workload(
        "2,000 people by 800 items",
        study(2000, 1, "A", items=800, loss=0.98, variances={("item",): 0.3}),
        space("A + id + item", "maximal", "A", ("id", "item")),
        peers=("lme4",),
    ),
    Workload("3,000 people with drop-out", study(1500, 1, "A", "W", loss=0.02), space("A*W + id", "maximal", "AW")),
    Workload("Five factors, 48 people", study(24, 1, "ABCD", "W"), FIVE_FACTORS, peers=()),
    Workload("Five factors, unequal groups", study(24, 1, "ABCD", "W"), FIVE_FACTORS, peers=(), absent=0.15),
    Workload(
        "3 x 3 x 2 x 2 between, unequal groups",
        Study(8, between={"A": 3, "B": 3, "C": 2, "D": 2}, effects={("C",): 0.4}, participant=None),
        space("A*B*C*D", "maximal", "ABCD", ()),
        peers=(),
        absent=0.15,
    ),
    Workload(
        "All subsets of 16 covariates",
        Study(30, between={"A": 2}, participant=None),
        space(" + ".join(COVARIATES), "all", "", ()) | {"covariates": COVARIATES},
        peers=(),
    ),
    Workload(
        "3 x 3 in three groups, 12% of trials lost",
        Study(18, 10, {"A": 3, "B": 3}, {"W": 3}, variances={("id",): 0.5, ("A", "id"): 0.05}, loss=0.12),
        space("A*B*W + A*B*id", "maximal", "ABW"),
        peers=("lme4",),
    ),
    Workload(
        "2 x 2 x 2 trials, 60 people", study(60, 20, "ABC", loss=0.1), space("A*B*C*id", "separate", "ABC"), ("lme4",)
    ),
    Workload(
        "2 x 2 x 3 x 3 cell means, 4% lost",
        Study(25, 1, {"A": 2, "B": 2, "C": 3, "D": 3}, effects={("A",): 0.3}, variances={("id",): 0.5}, loss=0.04),
        space("A*B*C*D*id - A:B:C:D:id", "maximal", "ABCD"),
        peers=(),
    ),
    Workload(
        "2 x 2, 300 people in 12 laboratories, all slopes",
        replace(study(25, 10, "AB", loss=0.1), between={"laboratory": 12}),
        space("A*B*id + A*B*laboratory", "maximal", "AB", ("id", "laboratory")),
        peers=(),
    ),
    Workload("2 x 2, ten times the trials", replace(TWO_BY_TWO, trials=150), SEPARATE, peers=()),
    Workload("2 x 2, ten times the people", replace(TWO_BY_TWO, participants=750), SEPARATE, peers=()),
    Workload("2 x 2, 2,000 people", study(2000, 139, "AB", loss=0.1), SEPARATE, peers=()),
    Workload("2 x 2, 20,000 people", study(20_000, 139, "AB", loss=0.1), SEPARATE, peers=()),
    replace(accuracy("two conditions, 121 people", STROOP, space("A*id", "separate", "A")), peers=("lme4",)),
    accuracy("2 x 2, 250 people", study(250, 90, "AB", loss=0.07), SEPARATE),
    accuracy("two conditions, 2,000 people", study(2000, 40, "A"), space("A*id", "separate", "A")),
    accuracy("60 people by 80 items", CROSSED, WITH_ITEMS, 0.9),
    accuracy("60 people by 600 items", replace(CROSSED, items=600, loss=0.5), WITH_ITEMS, 0.9),
)
