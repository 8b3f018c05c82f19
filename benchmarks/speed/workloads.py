"""The analyses that are timed, all on simulated data."""

from dataclasses import dataclass, replace
from typing import Any

from bfmix.analyses.simulate.generator import Study


@dataclass(frozen=True)
class Workload:
    name: str
    study: Study
    spec: dict[str, Any]
    peer: bool = True  # whether BayesFactor is tried
    independent: bool = True  # whether the calibration's reference can cope with it


def space(full: str, rule: str, factors: str, random: tuple[str, ...] = ("id",)) -> dict[str, Any]:
    return {"response": "y", "factors": list(factors), "random": list(random), "space": {"full": full, "rule": rule}}


def accuracy(name: str, of: Study, spec: dict[str, Any], baseline: float = 0.95) -> Workload:
    """The same design with a binomial response, which neither BayesFactor nor the normal reference can fit."""
    return Workload(f"Accuracy: {name}", replace(of, baseline=baseline), spec | {"family": "binomial"}, False, False)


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

WORKLOADS = (
    Workload("2 x 2 between", Study(20, between=two_levels("AB"), participant=None), space("A*B", "all", "AB", ())),
    Workload("Two conditions, 121 people", STROOP, space("A*id", "separate", "A")),
    Workload(
        "2 x 2 x 2 mixed, 176 people",
        study(88, 20, "AB", "W", loss=0.01),
        {"response": "y", "factors": list("ABW"), "random": ["id"], "models": TRUTH_MODELS},
    ),
    Workload("2 x 2 within, 75 people", TWO_BY_TWO, SEPARATE),
    Workload(
        "2 x 2 x 2 cell means, 240 people",
        study(240, 1, "ABC"),
        space("A*B*C*id - A:B:C:id", "maximal", "ABC"),
        independent=False,
    ),
    Workload(
        "160 classes in 40 schools",
        SCHOOLS,
        space("A + id + school", "separate", "A", ("id", "school")),
        independent=False,
    ),
    Workload(
        "60 people by 80 items", CROSSED, space("A*id + A*item", "separate", "A", ("id", "item")), independent=False
    ),
    Workload(
        "3,000 people with drop-out",
        study(1500, 1, "A", "W", loss=0.02),
        space("A*W + id", "maximal", "AW"),
        independent=False,
    ),
    Workload(
        "Five factors, 48 people",
        study(24, 1, "ABCD", "W"),
        space("A*B*C*D*W + A*B*C*D*id - A:B:C:D:id", "maximal", "ABCDW"),
        peer=False,
        independent=False,
    ),
    Workload(
        "2 x 2 x 2 trials, 60 people",
        study(60, 20, "ABC", loss=0.1),
        space("A*B*C*id", "separate", "ABC"),
        False,
        False,
    ),
    Workload("2 x 2, ten times the trials", replace(TWO_BY_TWO, trials=150), SEPARATE, False, False),
    Workload("2 x 2, ten times the people", replace(TWO_BY_TWO, participants=750), SEPARATE, False, False),
    Workload("2 x 2, 2,000 people", study(2000, 139, "AB", loss=0.1), SEPARATE, False, False),
    Workload("2 x 2, 20,000 people", study(20_000, 139, "AB", loss=0.1), SEPARATE, False, False),
    accuracy("two conditions, 121 people", STROOP, space("A*id", "separate", "A")),
    accuracy("2 x 2, 250 people", study(250, 90, "AB", loss=0.07), SEPARATE),
    accuracy("two conditions, 2,000 people", study(2000, 40, "A"), space("A*id", "separate", "A")),
    accuracy("60 people by 80 items", CROSSED, WITH_ITEMS, 0.9),
    accuracy("60 people by 600 items", replace(CROSSED, items=600, loss=0.5), WITH_ITEMS, 0.9),
)
