import random

import pytest

from bfmix.errors import SpecError
from bfmix.models.effects import MAX_EFFECTS
from bfmix.models.formula import MAX_TERMS, parse_formula, quoted


def terms(*labels):
    return {frozenset(label.split(":")) for label in labels}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1", []),
        ("y ~ 1", []),
        ("~ A", ["A"]),
        ("1 + A + A", ["A"]),
        ("B:A + A:B", ["A:B"]),
        ("A:A", ["A"]),
        ("A*B", ["A", "B", "A:B"]),
        ("A*B - A:B", ["A", "B"]),
        ("A*B - B:A + A:B", ["A", "B", "A:B"]),
        ("A*B*C - (A:B:C + B:C)", ["A", "B", "C", "A:B", "A:C"]),
        ("A + B:C*D", ["A", "B:C", "D", "B:C:D"]),
        ("(A + B):C", ["A:C", "B:C"]),
        ("A/B/C", ["A", "A:B", "A:B:C"]),
        ("(A + B)/C", ["A", "B", "A:B:C"]),
        ("A/(B + C)", ["A", "A:B", "A:C"]),
        ("(A + B + C)^2", ["A", "B", "C", "A:B", "A:C", "B:C"]),
        ("(A + B)**2", ["A", "B", "A:B"]),
        ("(A + B)^22", ["A", "B", "A:B"]),
        ("(1 | S)", ["S"]),
        ("(A | S)", ["S", "A:S"]),
        ("A + (1 + A || S)", ["A", "S", "A:S"]),
        ("(0 + A | S)", ["A:S"]),
        ("(-1 + A | S)", ["A:S"]),
        ("(A - 1 | S)", ["A:S"]),
        ("(A*B|S)", ["S", "A:S", "B:S", "A:B:S"]),
        ("(A*B | S) - A:B:S", ["S", "A:S", "B:S"]),
        ("(1 | a/b)", ["a", "a:b"]),
        ("(x | a:b)", ["a:b", "x:a:b"]),
        ("`reaction time` + `a-b`:`2`", ["reaction time", "a-b:2"]),
        ("resp.rt + 2back + C + I", ["resp.rt", "2back", "C", "I"]),
        ("größe*条件", ["größe", "条件", "größe:条件"]),
        ("स्थिति +\n\tB", ["स्थिति", "B"]),
    ],
)
def test_expansion(text, expected):
    assert parse_formula(text).terms == terms(*expected)


def test_response_and_grouping():
    formula = parse_formula("`rt (ms)` ~ A + (x | a:b)")
    assert formula.response == "rt (ms)"
    assert [sorted(written.grouping) for written in formula.written] == [[], ["a", "b"], ["a", "b"]]


@pytest.mark.parametrize(
    ("text", "words", "token"),
    [
        ("A + log(x)", "cannot call a function", "log(x)"),
        ("A + {x+1}", "cannot call a function", "{x+1"),
        ("A %in% B", "a/b", "%in"),
        ("A B", "operator such as + is missing", "B"),
        ("A + + B", "term is missing before", "+"),
        ("A *", "term is missing after", "*"),
        ("A & B", "not one of", "&"),
        ("(A + B", "never closed", "("),
        ("A + B)", "never opened", ")"),
        ("A + `my name", "backticks", "`"),
        ("A | S", "needs brackets", "|"),
        ("A + B - C", "not there", "C"),
        ("0 + A", "every model has an intercept", "0"),
        ("A - 1", "every model has an intercept", "1"),
        ("A + 2", "not a term", "2"),
        ("A:1", "number cannot be part", "1"),
        ("x^2", "does not square", "2"),
        ("(A + B)^C", "whole number", "C"),
        ("(0 | S)", "gives no term", "0"),
        ("A*(B | S)", "can only be added", "B"),
        ("y + z ~ A", "~ belongs", "~"),
    ],
)
def test_errors_point_at_the_token(text, words, token):
    with pytest.raises(SpecError) as caught:
        parse_formula(text)
    message, excerpt, carets = caught.value.message.split("\n")
    assert words in message
    assert excerpt[carets.index("^") : len(carets)] == token


def test_code_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(SpecError, match="cannot call"):
        parse_formula(f"A + open({str(marker)!r}, 'w')")
    assert not marker.exists()


def test_limits():
    names = [f"v{i}" for i in range(300)]
    assert MAX_TERMS <= MAX_EFFECTS
    assert len(parse_formula("*".join(names[:8])).terms) == len(parse_formula("+".join(names[:255])).terms) == 255
    assert parse_formula("+".join(["A"] * 5000)).terms == terms("A")
    for text in "*".join(names), "+".join(names[:256]), f"({'+'.join(names[:200])})^9999":
        with pytest.raises(SpecError, match="more than 255 terms"):
            parse_formula(text)
    with pytest.raises(SpecError, match="nested more than"):
        parse_formula("(" * 5000 + "A" + ")" * 5000)
    with pytest.raises(SpecError, match="longer than"):
        parse_formula("A+" * 100_000 + "A")


@pytest.mark.parametrize("name", ["A", "resp.rt", "my name", "1", "a:b", "(", "~", "größe", "50%"])
def test_a_quoted_name_parses_to_itself(name):
    assert parse_formula(f"B + {quoted(name)}").terms == {frozenset("B"), frozenset([name])}
    assert parse_formula(f"B*{quoted(name)}").response is None


def test_mangled_formulas_raise_only_spec_errors():
    rng = random.Random(1)
    pieces = [*"AABBSS++**::/^-(())||~01 2`'\"%{}[]\\.,é", "(1|S)", "(A+B)", "(-1+A|S)", "``"]
    parsed = 0
    for _ in range(20_000):
        try:
            formula = parse_formula("".join(rng.choices(pieces, k=rng.randint(0, 8))))
        except SpecError:
            continue
        parsed += 1
        assert all(term and term <= formula.positions.keys() for term in formula.terms)
    assert parsed > 500
