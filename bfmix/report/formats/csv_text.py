"""A table as CSV that a spreadsheet can open safely."""

import csv
import io

import pandas as pd

from bfmix.report.document import values
from bfmix.report.kinds import TERMS
from bfmix.streams import printable

FORMULA_STARTS = ("=", "+", "-", "@")


def render(frame: pd.DataFrame) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_cell(key) for key in frame.columns)
    writer.writerows(zip(*([_cell(value, key) for value in values(frame[key])] for key in frame.columns), strict=True))
    return text.getvalue()


def _cell(value: object, key: str = "") -> object:
    if isinstance(value, tuple):
        value = TERMS.text(value) if key == "terms" else ", ".join(value)
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
    return value


def render_draws(draws: pd.DataFrame) -> str:
    """Posterior draws as CSV. Over millions of numbers, this is several times as fast as `render`."""
    models = draws["model"].unique()
    escaped = dict(zip(models, render(pd.DataFrame({"model": models})).split("\n")[1:], strict=False))
    numbers = ",%.10g" * (draws.shape[1] - 1) + "\n"
    rows = zip(draws["model"], draws.drop(columns="model").to_numpy(), strict=True)
    return render(pd.DataFrame(columns=draws.columns)) + "".join(
        escaped[model] + numbers % tuple(row.tolist()) for model, row in rows
    )
