import pytest

from bfmix.errors import SpecError
from bfmix.models.order import order_text, ordered_pairs
from bfmix.models.terms import Order


@pytest.mark.parametrize(
    ("chains", "pairs"),
    [
        (["high > medium > low"], [("high", "medium"), ("medium", "low")]),
        (["low<medium<high", "high > low"], [("high", "medium"), ("medium", "low")]),
        (["a > no drug < b"], [("a", "no drug"), ("b", "no drug")]),
    ],
)
def test_pairs(chains, pairs):
    assert ordered_pairs(chains) == pairs


@pytest.mark.parametrize("chain", ["a", "a >", "a >= b", "a >> b", "a = b"])
def test_text_that_is_no_order(chain):
    with pytest.raises(SpecError, match="is not an order"):
        ordered_pairs([chain])


@pytest.mark.parametrize("chains", [["a > a"], ["a > b > c", "a < c"]])
def test_cycles(chains):
    with pytest.raises(SpecError, match="contradicts itself"):
        ordered_pairs(chains)


def test_an_order_is_written_as_chains():
    pairs = (("A", "b", "a"), ("A", "c", "b"), ("A", "d", "c"), ("A", "d", "e"), ("B", "y", "x"))
    assert order_text(Order(pairs, "S")) == "A: d > c > b > a, d > e; B: y > x, for each S"
