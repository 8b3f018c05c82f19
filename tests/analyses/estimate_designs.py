"""Simulated designs whose noise no random generator's version can change, for values frozen from R."""

import numpy as np
import pandas as pd

from tests.jzs.dense import wiggle


def between():
    """3 x 2, unbalanced."""
    a, b, _ = np.indices((3, 2, 8)).reshape(3, -1)
    y = 20 + 1.2 * a - 0.9 * b + 0.8 * (a == 2) * b + 2 * wiggle(len(a), 1.3)
    frame = pd.DataFrame({"A": np.array(["a1", "a2", "a3"])[a], "B": np.array(["b1", "b2"])[b], "y": y})
    return frame.drop([0, 1, 2, 17, 40]), {"response": "y", "factors": ["A", "B"], "models": {"full": "A*B"}}


def within():
    """12 people with 4 trials in each of 3 conditions."""
    s, a, _ = np.indices((12, 3, 4)).reshape(3, -1)
    y = 5 + wiggle(12, 2.1)[s] + 0.4 * a + 0.5 * wiggle(36, 0.7)[3 * s + a] + wiggle(len(s), 1.9)
    frame = pd.DataFrame({"A": np.array(["a1", "a2", "a3"])[a], "S": [f"s{k:02}" for k in s], "y": y})
    return frame, {
        "response": "y",
        "factors": ["A"],
        "random": ["S"],
        "models": {"full": "A*S"},
        "scales": {"random": 1},
    }


def ancova():
    """Three groups of 15, which differ in the covariate."""
    a = np.repeat(np.arange(3), 15)
    x = 50 + 3 * a + 8 * wiggle(45, 0.7)
    frame = pd.DataFrame({"A": np.array(["a1", "a2", "a3"])[a], "x": x, "y": 0.8 * a + 0.1 * x + 1.5 * wiggle(45, 1.1)})
    return frame, {"response": "y", "factors": ["A"], "covariates": ["x"], "models": {"full": "A + x"}}
