"""The notes under any table of contrasts."""

import pandas as pd

from bfmix.report.columns import imprecision_note


def contrast_notes(contrasts: pd.DataFrame) -> tuple[str, ...]:
    notes = ["BF above 1 favours the model over the same model with the contrast at 0."]
    if contrasts["direction"].notna().any():
        notes.append(
            "With a direction, the model allows only that sign, so an effect of the other sign counts against it."
        )
    return (*notes, *contrast_remarks(contrasts), *imprecision_note(contrasts))


def contrast_remarks(contrasts: pd.DataFrame) -> tuple[str, ...]:
    pairs = zip(contrasts["name"], contrasts["remark"], strict=True)
    return tuple(dict.fromkeys(f"{name}: {remark}." for name, remark in pairs if isinstance(remark, str)))


def series_notes(contrasts: pd.DataFrame) -> tuple[str, ...]:
    """What each contrast's Bayes factor compares, for tables that have no columns to say so."""
    notes = []
    for row in contrasts.drop_duplicates("name").to_dict("records"):
        sign = row["direction"] or "other than 0"
        notes.append(f"For the contrast {row['name']}, above 1 favours its being {sign}, in the model {row['model']}.")
    return (*notes, *contrast_remarks(contrasts))
