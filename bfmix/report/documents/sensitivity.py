"""The document of `bfmix sensitivity`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bfmix.inference.planned import planned_terms
from bfmix.inference.scale_grid import SensitivityResult
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary
from bfmix.inference.tables.series import RANGES, SCALES, SETTINGS
from bfmix.report import provenance
from bfmix.report.columns import bayes_factor_columns, column, columns, imprecision_note, shown_columns
from bfmix.report.contrast_notes import series_notes
from bfmix.report.document import Document, Table, document_of
from bfmix.report.documents.run import summary_payload, summary_tables
from bfmix.report.figures.sensitivity import sensitivity_figures
from bfmix.report.kinds import NUMBER
from bfmix.report.plan import scales_table
from bfmix.report.prose.term_phrases import confounding_note
from bfmix.report.rows import row_tables
from bfmix.report.term_labels import decision_labels, label_notes, mark_unidentified, relabelled, set_labels

MOST_SETTINGS = 27  # shown whole: three scales at three values
MOST_BAYES_FACTORS = 8  # beside each setting; with more, the ranges say enough


@document_of.register
def document(result: SensitivityResult) -> Document:
    plan, dataset, scales = result.plan, result.dataset, result.scales
    varied = [name for name in scales.columns if SCALES.find(name) and scales[name].nunique() > 1]
    grid = [
        f"{column(SCALES, name).heading} at {', '.join(map(NUMBER.text, sorted(set(scales[name]))))}" for name in varied
    ]
    settings = scales.assign(
        best=[setting.best for setting in result.settings],
        posterior=_of_best(result, "posterior"),
        imprecise=[setting.status == Status.IMPRECISE for setting in result.settings],
    )
    best = Counter(settings["best"])
    facts = (
        *provenance.facts(plan, dataset),
        ("Settings", "; ".join([f"{len(settings):,}", *grid])),
        ("Best model", _tally(best)),
        *_decision_facts(result),
    )
    tables = (
        *row_tables(dataset),
        Table(result.summary, "summary"),
        _ranges_table(result),
        _settings_table(result, settings, varied),
        scales_table(planned_terms(plan), "The spec's own prior scales"),
        Table(settings, "settings"),
        *(Table(frame, name) for name, frame in result.written_tables.items()),
    )
    summary = {"bayes_factors": result.summary, "best_models": dict(best), "best_model_changes": len(best) > 1}
    body = {"settings": [_setting_payload(setting) for setting in result.settings], "summary": summary}
    payload = provenance.payload("sensitivity", plan, dataset, result.warnings, **body)
    return Document(
        f"{provenance.title(plan)}: prior sensitivity",
        facts,
        tables,
        payload,
        warnings=result.warnings,
        figures=lambda: sensitivity_figures(result),
        write_up=lambda: _write_up(result),
    )


@document_of.register
def setting_document(setting: Summary) -> Document:
    """One of a result's `settings`. Its JSON is its entry in that of the whole result."""
    tables = *summary_tables(setting), scales_table(planned_terms(setting.plan))
    return Document(
        f"{provenance.title(setting.plan)}: one setting of the scales", (), tables, _setting_payload(setting)
    )


def _setting_payload(setting: Summary) -> dict[str, object]:
    plan, scales = setting.plan, setting.plan.scales
    terms = {plan.variables.label(term): scales.terms[term] for term in plan.variables.sorted(scales.terms)}
    return {
        "scales": {**scales.by_class(), "terms": terms},
        "best": setting.best,
        **summary_payload(setting),
    }


def _of_best(result: SensitivityResult, key: str) -> list[Any]:
    """For each setting, this value of its most probable model."""
    return [setting.full["models"].set_index("name").at[setting.best, key] for setting in result.settings]


def _tally(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return f"{next(iter(counts))} in every setting"
    return "changes: " + "; ".join(f"{name} in {count:,}" for name, count in counts.most_common())


def _decision_facts(result: SensitivityResult) -> Iterator[tuple[str, str]]:
    decisions = result.decisions
    for name, label in decision_labels(result.plan).items():
        rows = decisions[decisions["name"] == name]
        yield "Decision", f"{label}: {_tally(Counter(rows['outcome'].where(~rows['undecidable'], 'undecidable')))}"


def _ranges_table(result: SensitivityResult) -> Table:
    of_terms = result.summary["kind"].isin(["inclusion", "matched"])
    terms = relabelled(result.summary[of_terms], set_labels(result.inclusion), "name")
    summary = pd.concat([terms, mark_unidentified(result.summary[~of_terms], "name")], ignore_index=True)
    notes = (
        "Above 1 favours the models with the term, or a comparison's H1.",
        *series_notes(result.settings[0].full["contrasts"]),
        *label_notes(terms),
        *confounding_note(result.plan, result.settings[0].inclusion),
        *imprecision_note(summary),
    )
    if summary["imprecise"].any() and any(model.order for model in result.plan.models):
        notes += ("It also marks a range with a value that an order constraint leaves only a bound.",)
    # A matched Bayes factor is shown only where it says something new.
    repeated = summary.duplicated(["name", "min_log_bf", "max_log_bf"]) | summary["min_log_bf"].isna()
    shown = summary.index[~(repeated & (summary["kind"] == "matched"))].tolist()
    if (summary["kind"][shown] == "matched").any():
        notes += ("A matched BF counts only models with the term's lower-order terms and no higher ones.",)
    return Table(summary, None, "Range over the settings", shown_columns(RANGES), notes, shown)


def _settings_table(result: SensitivityResult, settings: pd.DataFrame, varied: list[str]) -> Table:
    """Each setting's scales and best model, and its Bayes factors if they are few."""
    frame = settings.assign(bound_posterior=pd.Series(_of_best(result, "bound_posterior"), dtype=object))
    shown = columns(SETTINGS, "setting", *varied, "best", "posterior", "imprecise")
    texts, bayes_factors = bayes_factor_columns(result.full)
    if len(bayes_factors) <= MOST_BAYES_FACTORS:
        frame, shown = frame.assign(**texts), (*shown, *bayes_factors)
    return Table(frame, None, "Settings", shown, imprecision_note(settings), long=len(settings) > MOST_SETTINGS)


def _write_up(result: SensitivityResult) -> tuple[str, str]:
    from bfmix.report.prose.sensitivity import sensitivity_write_up  # only reports pay for this import

    return sensitivity_write_up(result)
