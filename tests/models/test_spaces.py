import re
from itertools import chain, combinations

import pytest

from bfmix.errors import SpecError
from bfmix.models.formula import parse_formula
from bfmix.models.spaces import Space, common_terms, space_models
from bfmix.models.terms import Variables

VARIABLES = Variables(tuple("ABCDEFGH"), ("S", "I"), ("x",))


def terms(text):
    return parse_formula(text).terms


def models(full, rule, always="1", test_intercepts=False):
    return space_models(Space(terms(full) | terms(always), rule, terms(always), test_intercepts), VARIABLES)


@pytest.mark.parametrize(
    ("full", "rule", "count"),
    [
        ("A*B*S", "all", 64),
        ("A*B*S", "marginal", 14),
        ("A*B*S", "separate", 25),
        ("A*B*S", "paired", 5),
        ("A*B*S", "maximal", 5),
        ("A*B*S", "top", 7),
        ("A*B*S", "bottom", 7),
        ("A*B*C*S", "separate", 361),
        # The Dedekind numbers, less one.
        ("A*B*C*D", "marginal", 167),
        ("A*B*C*D*E + S", "maximal", 7580),
    ],
)
def test_counts(full, rule, count):
    found = models(full, rule)
    assert len(found) == len(set(found.values())) == count
    assert len(next(iter(found.values()))) == min(map(len, found.values()))


def admits(rule, model, varying):
    def is_random(term):
        return bool(term & {"S", "I"})

    def closed(members, among):
        return all(lower in model for term in members for lower in among if lower < term)

    fixed, random = {t for t in varying if not is_random(t)}, {t for t in varying if is_random(t)}
    return {
        "all": True,
        "marginal": closed(model, varying),
        "separate": closed(model & fixed, fixed) and closed(model & random, random),
        "paired": closed(model & fixed, fixed) and all((t in model) == (t - {"S", "I"} in model) for t in random),
        "maximal": closed(model & fixed, fixed) and random <= model,
        "top": len(model) >= len(varying) - 1,
        "bottom": len(model) <= 1,
    }[rule]


@pytest.mark.parametrize("rule", ["all", "marginal", "separate", "paired", "maximal", "top", "bottom"])
def test_each_rule_against_a_filter_of_all_subsets(rule):
    full, common = "A*B*S + (A | I) + x + A:x", terms("S + I")
    varying = terms(full) - common
    subsets = map(frozenset, chain.from_iterable(combinations(varying, k) for k in range(len(varying) + 1)))
    assert set(models(full, rule).values()) == {common | model for model in subsets if admits(rule, model, varying)}


def test_the_four_models_of_heck_and_bockting():
    assert models("A*S", "separate") == {
        "null model": terms("S"),
        "A": terms("S + A"),
        "A:S": terms("S + A:S"),
        "A + A:S": terms("A*S"),
    }


def test_always_is_in_every_model_and_imposes_nothing():
    assert set(models("A*B", "marginal", always="A:B + x").values()) == {
        terms(f"A:B + x + {rest}") for rest in ("1", "A", "B", "A + B")
    }
    assert set(models("(A + B)*S", "paired", always="A").values()) == {terms("A*S"), terms("(A + B)*S")}


@pytest.mark.parametrize(
    ("rule", "count"), [("all", 8), ("marginal", 5), ("separate", 6), ("paired", 4), ("maximal", 4)]
)
def test_intercepts_can_vary(rule, count):
    assert len(models("A*S", rule, test_intercepts=True)) == count


@pytest.mark.parametrize("rule", ["all", "separate", "paired", "maximal", "bottom"])
def test_a_name_is_the_formula_of_the_varying_terms(rule):
    space = Space(terms("A*B*C + (A*B | S)"), rule)
    common = common_terms(space, VARIABLES)
    for name, model in space_models(space, VARIABLES).items():
        assert terms(name.replace("null model", "1")) == model - common


def test_names_are_short():
    assert list(models("A*B*S", "paired")) == ["null model", "A + A:S", "B + B:S", "A + B + A:S + B:S", "A*B + (A*B):S"]
    assert list(models("A*B", "top")) == ["without A:B", "without B", "without A", "full model"]


@pytest.mark.parametrize("rule", ["all", "marginal", "separate", "maximal"])
def test_a_huge_space_is_refused(rule):
    with pytest.raises(SpecError, match=r"more than 100,000 models.*Narrow"):
        models("A*B*C*D*E*F*G*H", rule)


def test_spaces_that_cannot_be_built():
    with pytest.raises(SpecError, match="only one model"):
        models("S", "all")
    with pytest.raises(SpecError, match='ties the slope "B:S" to "B"'):
        models("A*S + B:S", "paired")


@pytest.mark.parametrize(
    ("full", "rule", "suggested"),
    [
        ("A*B*C*D*E*F", "separate", ["top", "bottom"]),
        ("A*B*C*D*E", "all", ["marginal", "separate", "paired", "maximal", "top", "bottom"]),
        ("A*B*C*D*E*S", "separate", ["paired", "maximal", "top", "bottom"]),
    ],
)
def test_a_refusal_suggests_only_rules_that_fit(full, rule, suggested):
    with pytest.raises(SpecError) as refusal:
        models(full, rule)
    counts = dict(re.findall(r"(\w+) \(([\d,]+) models\)", str(refusal.value)))
    assert list(counts) == suggested
    for other, count in counts.items():
        assert f"{len(models(full, other)):,}" == count
