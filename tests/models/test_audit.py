from bfmix.models.audit import poor_specification
from bfmix.models.formula import parse_formula
from bfmix.models.terms import Model, Variables


def audit(*formulas, between=None):
    models = [Model(text, parse_formula(text).terms, 1 / len(formulas)) for text in formulas]
    return poor_specification(models, Variables(("A", "B", "W"), ("S",)), between)


def test_three_of_the_eight_two_way_models_are_poor():
    assert audit("1", "A", "B", "A + B", "A*B", "A:B", "A + A:B", "B + A:B") == {
        "A:B": ("the interaction A:B without its main effects A, B",),
        "A + A:B": ("the interaction A:B without its main effect B",),
        "B + A:B": ("the interaction A:B without its main effect A",),
    }


def test_a_missing_two_way_term():
    assert audit("A*B*W - A:W") == {"A*B*W - A:W": ("the interaction A:B:W without its lower-order term A:W",)}


def test_two_of_the_four_within_models_are_poor():
    assert audit("S", "S + A", "S + A:S", "A*S") == {
        "S + A": ("the effect A forced to be the same for every S (no A:S)",),
        "S + A:S": ("the slope A:S without its mean effect A",),
    }


def test_a_factor_needs_a_slope_only_when_it_is_known_to_be_within():
    assert audit("S", "S + W + A") == {}
    assert audit("S + W + A", "A*W + (A | S)", between={"S": ("W",)}) == {
        "S + W + A": ("the effect A forced to be the same for every S (no A:S)",)
    }
