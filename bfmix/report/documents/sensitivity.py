"""The document of `bfmix sensitivity`."""

from collections import Counter
from collections.abc import Iterator
from itertools import repeat

import pandas as pd

from bfmix.inference.planned import planned_terms
from bfmix.inference.scale_grid import SensitivityResult
from bfmix.inference.status import Status
from bfmix.inference.summary import Summary
from bfmix.report import provenance
from bfmix.report.document import Column, Document, Table, document_of, values
from bfmix.report.documents.run import IMPRECISE, imprecision_note, summary_payload, summary_tables
from bfmix.report.figures.sensitivity import sensitivity_figures
from bfmix.report.kinds import BAYES_FACTOR, COUNT, ERROR, NUMBER, PROBABILITY, TEXT, YES_NO, Kind, bounded
from bfmix.report.plan import scales_table
from bfmix.report.prose.write_up import sensitivity_write_up
from bfmix.report.term_labels import by_set, decision_labels, label_notes, mark_unidentified, relabelled, set_labels

MOST_SETTINGS = 27  # shown whole: three scales at three values
MOST_BAYES_FACTORS = 8  # beside each setting; with more, the ranges say enough


@document_of.register
def document(result: SensitivityResult) -> Document:
    plan, dataset, scales = result.plan, result.dataset, result.scales
    varied = [name for name in scales.columns[1:] if scales[name].nunique() > 1]
    grid = [f"{_heading(name)} at {', '.join(map(NUMBER.text, sorted(set(scales[name]))))}" for name in varied]
    settings = scales.assign(
        best=[setting.best for setting in result.settings],
        posterior=[_best_row(setting)["posterior"] for setting in result.settings],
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
        provenance.rows_table(dataset),
        scales_table(planned_terms(plan), "The spec's own prior scales"),
        Table(result.summary, "summary"),
        _ranges_table(result),
        _settings_table(result, settings, varied),
        Table(settings, "settings"),
        *(Table(getattr(result, name), name) for name in ("models", "inclusion", "comparisons", "decisions")),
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
        write_up=lambda: sensitivity_write_up(result),
    )


@document_of.register
def setting_document(setting: Summary) -> Document:
    """One of a result's `settings`. Its JSON is its entry in that of the whole result."""
    tables = scales_table(planned_terms(setting.plan)), *summary_tables(setting)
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


def _best_row(setting: Summary) -> pd.Series:
    return setting.models[setting.models["name"] == setting.best].iloc[0]


def _heading(scale: str) -> str:
    return scale.removeprefix("terms.")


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
    of_terms = result.summary["kind"] != "comparison"
    terms = relabelled(result.summary[of_terms], set_labels(result.inclusion), "name")
    summary = pd.concat([terms, mark_unidentified(result.summary[~of_terms], "name")], ignore_index=True)
    columns = (
        Column("name", "Bayes factor", TEXT),
        Column("kind", "Kind", TEXT),
        Column("min_log_bf", "Lowest", BAYES_FACTOR),
        Column("max_log_bf", "Highest", BAYES_FACTOR),
        Column("error", "Error", ERROR),
        Column("direction_changes", "Direction changes", YES_NO),
        IMPRECISE,
    )
    notes = (
        "Above 1 favours the models with the term, or a comparison's H1.",
        *label_notes(terms),
        *imprecision_note(summary),
    )
    if summary["imprecise"].any() and any(model.order for model in result.plan.models):
        notes += ("It also marks a range with a value that an order constraint leaves only a bound.",)
    # A matched Bayes factor is shown only where it says something new.
    repeated = summary.duplicated(["name", "min_log_bf", "max_log_bf"]) | summary["min_log_bf"].isna()
    shown = summary.index[~(repeated & (summary["kind"] == "matched"))].tolist()
    if (summary["kind"][shown] == "matched").any():
        notes += ("A matched BF counts only models with the term's lower-order terms and no higher ones.",)
    return Table(summary, None, "Range over the settings", columns, notes, shown)


def _settings_table(result: SensitivityResult, settings: pd.DataFrame, varied: list[str]) -> Table:
    """Each setting's scales and best model, and its Bayes factors if they are few."""
    columns = [Column("setting", "Setting", COUNT), *(Column(name, _heading(name), NUMBER) for name in varied)]
    columns += [Column("best", "Best model", TEXT), Column("posterior", "Posterior", Kind(str)), IMPRECISE]
    best = map(_best_row, result.settings)
    shown = {"posterior": [bounded(PROBABILITY.text(row["posterior"]), row.get("bound_posterior")) for row in best]}
    inclusion, comparisons = by_set(result.inclusion), mark_unidentified(result.comparisons, "name")
    if inclusion["term"].nunique() + comparisons["name"].nunique() <= MOST_BAYES_FACTORS:
        for table, key in (inclusion, "term"), (comparisons, "name"):
            for name, rows in table.groupby(key, sort=False):
                texts = map(BAYES_FACTOR.text, values(rows["log_bf"]))
                shown[f"{key} {name}"] = list(map(bounded, texts, rows.get("bound", repeat(None))))
                columns.append(Column(f"{key} {name}", f"BF {name}", Kind(str)))
    long = len(settings) > MOST_SETTINGS
    return Table(settings.assign(**shown), None, "Settings", tuple(columns), imprecision_note(settings), long=long)
