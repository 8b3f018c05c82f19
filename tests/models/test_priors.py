import pytest

from bfmix.errors import SpecError
from bfmix.models.formula import parse_formula
from bfmix.models.priors import ModelPrior, prior_probabilities
from bfmix.models.terms import Variables

FIVE = ["1", "A", "B", "A + B", "A*B"]
FOUR = ["S", "S + A", "S + A:S", "A*S"]
A = frozenset("A")


def priors(prior, formulas, rule="separate"):
    models = [parse_formula(text).terms for text in formulas]
    return prior_probabilities(prior, models, rule, Variables(("A", "B"), ("S",)))


@pytest.mark.parametrize(
    ("prior", "none", "one", "both", "full"),
    [
        (ModelPrior(), 0.2, 0.2, 0.2, 0.2),
        (ModelPrior("beta_binomial", (1.1, 1.1)), 0.32631579, 0.11578947, 0.11578947, 0.32631579),
        (ModelPrior("wilson", (0.8,)), 0.56968774, 0.12947449, 0.07616146, 0.09520183),
        (ModelPrior("castillo", (2.1,)), 0.84347947, 0.07002672, 0.01268013, 0.00378696),
        (ModelPrior("bernoulli", (0.3,)), 0.47180193, 0.20220083, 0.08665750, 0.03713893),
        (ModelPrior("heredity"), 0.25, 0.25, 0.125, 0.125),
    ],
)
@pytest.mark.parametrize("common", ["1", "S"])
def test_the_five_models_of_two_factors(prior, none, one, both, full, common):
    found = priors(prior, [f"{common} + {text}" for text in FIVE])
    assert found == pytest.approx([none, one, one, both, full], abs=1e-8)


def test_heredity_on_all_eight_models():
    eight = [*FIVE, "A:B", "A + A:B", "B + A:B"]
    assert priors(ModelPrior("heredity"), eight) == pytest.approx([1 / 4] * 3 + [1 / 8] * 2 + [0] * 3)
    assert priors(ModelPrior("heredity", heredity="weak"), eight) == pytest.approx(
        [1 / 4] + [1 / 8] * 4 + [0] + [1 / 8] * 2
    )
    assert priors(ModelPrior("heredity", relax=0.2), eight) == pytest.approx([0.2] * 3 + [1 / 8] * 2 + [0.05] * 3)


def test_a_slope_needs_its_fixed_term_only_where_the_rule_says_so():
    prior = ModelPrior("heredity", terms={A: 0.2})
    assert priors(prior, FOUR) == pytest.approx([0.4, 0.1, 0.4, 0.1])
    assert priors(prior, ["S", "S + A", "A*S"], "marginal") == pytest.approx([0.8, 0.1, 0.1])


def test_weights():
    assert priors(ModelPrior("weights", (3, 0, 1, 4)), FOUR) == [0.375, 0, 0.125, 0.5]
    assert priors(ModelPrior("weights", (1e308,) * 4), FOUR) == [0.25] * 4
    with pytest.raises(SpecError, match="every model has prior probability 0"):
        priors(ModelPrior("weights", (0,) * 4), FOUR)


def test_a_huge_shape_keeps_its_precision():
    none, one, *_ = priors(ModelPrior("castillo", (40,)), FIVE)
    assert one / none == pytest.approx(1 / (3**40 + 2), rel=1e-10)
