import pandas as pd
import pytest

import bfmix
from bfmix.report.prose.sample import sample
from bfmix.report.provenance import facts

TRIALS = pd.DataFrame(
    {
        "y": [1.0, 4, 2, 8, 5, 7, 3, 9],
        "A": ["a", "b"] * 4,
        "corr": [1, 1, 1, 1, 1, 1, 1, 0],
        "block": [1, 1, 2, 2, 3, 3, 4, 4],
        "age": [20, 21, 22, 23, 24, 25, 26, None],
    }
)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"corr": 1}, "excluded 1 row (12.5%) in which corr was not 1"),
        ({"block": [1, 2]}, "excluded 4 rows (50.0%) in which block was neither 1 nor 2"),
        ({"block": {"not": [1, 2]}}, "excluded 4 rows (50.0%) in which block was 1 or 2"),
        ({"block": {"above": 1}}, "excluded 2 rows (25.0%) in which block was at most 1"),
        ({"block": {"below": 4}}, "excluded 2 rows (25.0%) in which block was at least 4"),
        ({"block": {"at_most": 3}}, "excluded 2 rows (25.0%) in which block was above 3"),
        ({"age": {"at_least": 21}}, "excluded 2 rows (25.0%) in which age was below 21 or missing"),
    ],
)
def test_a_filter_is_described_by_the_rows_that_it_removed(where, expected):
    result = bfmix.run({"response": "y", "factors": ["A"], "space": {"full": "A"}, "where": where}, TRIALS, jobs=1)
    assert expected in dict(facts(result.plan, result.dataset))["Rows"]
    assert f"From 8 rows of data we {expected}, leaving" in " ".join(sample(result.plan, result.dataset))
