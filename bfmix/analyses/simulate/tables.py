"""From each cell's data sets to the tables of a simulation. Every row names its cell and its setting."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bfmix.analyses.simulate.crossing import Cell
from bfmix.analyses.simulate.generator import EffectSize
from bfmix.analyses.simulate.monte_carlo import mean, mean_probability, quantiles, rate
from bfmix.analyses.simulate.truth import generating_terms, true_contrast_side, true_model, true_side
from bfmix.analyses.simulate.work import decision_outcomes
from bfmix.inference.decisions import AGAINST, OUTCOMES, SUPPORT
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.identification import unidentified_comparisons
from bfmix.inference.summary import tied_with
from bfmix.inference.tables.plans import TIED_WITH, UNIDENTIFIED
from bfmix.inference.tables.simulation import FINDINGS
from bfmix.models.averaging import Sides
from bfmix.models.terms import Term
from bfmix.spec.plan import Plan

TABLES = [name for name in FINDINGS if name != "planning"]  # which is worked out from the others


class Tables:
    """The tables of a simulation. They take one cell at a time, so that only its summaries are kept."""

    def __init__(self, plan: Plan, hypotheses: Hypotheses, cells: Sequence[Cell], settings: int) -> None:
        self._plan, self._hypotheses, self._cells, self._settings = plan, hypotheses, cells, settings
        self._tied = hypotheses.averaging.tied_sets()
        self._parts: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in TABLES}

    def add(self, position: int, results: Mapping[str, np.ndarray]) -> None:
        """The arrays have the axes (data sets, settings, models or decisions)."""
        cell = self._cells[position]
        terms = generating_terms(cell.study)
        if cell.looks:
            self._add_sequential(position, terms, results["outcome"], results["stop"])
        else:
            self._add_fixed(position, terms, results["log_bf"], results["contrasts"])

    def frames(self, unidentified: Collection[str]) -> dict[str, pd.DataFrame]:
        """The finished tables. `unidentified` has the labels of the terms that the design cannot identify."""
        design = design_frame(self._cells)
        frames = {}
        for name, parts in self._parts.items():
            keys = [
                "cell",
                "setting",
                *(field.key for field in FINDINGS[name] if field not in (TIED_WITH, UNIDENTIFIED)),
            ]
            frame = pd.DataFrame({key: np.concatenate([p[key] for p in parts]) if parts else [] for key in keys})
            cells = design.iloc[frame.pop("cell").to_numpy(int) - 1].reset_index(drop=True)
            if name in ("sequential", "stopping"):
                cells = cells.drop(columns="participants")
            frames[name] = pd.concat([cells, frame], axis=1)
        tied = tied_with(self._plan, self._hypotheses.averaging).set_axis(list(self._hypotheses.inclusion))
        frames["inclusion"]["tied_with"] = frames["inclusion"]["term"].map(tied)
        frames["inclusion"]["unidentified"] = frames["inclusion"]["term"].isin(unidentified)
        comparisons = unidentified_comparisons(self._plan, unidentified)
        frames["comparisons"]["unidentified"] = frames["comparisons"]["name"].isin(comparisons)
        return frames

    def _add_fixed(self, position: int, terms: frozenset[Term], log_bf: np.ndarray, contrasts: np.ndarray) -> None:
        plan, hypotheses = self._plan, self._hypotheses
        log_posterior = hypotheses.averaging.log_posterior(log_bf)
        names = [model.name for model in plan.models]
        best = log_posterior.argmax(axis=2, keepdims=True)
        posterior = mean_probability("mean_posterior", np.exp(log_posterior))
        wins = rate("wins", best == np.arange(len(names)))
        self._append("models", position, model=_texts(names), **posterior, **wins)
        truth = true_model(plan.models, terms)
        won = {f"true_model_{key}": x[:, [names.index(truth)]] if truth else np.nan for key, x in wins.items()}
        self._append("cells", position, true_model=_texts([truth]), **won)

        def evidence(sides: Mapping[str, Sides]) -> np.ndarray:
            odds = (hypotheses.averaging.odds(pair, log_posterior, np.zeros(1)).log_bf for pair in sides.values())
            return np.stack([np.full(log_bf.shape[:2], np.nan) if each is None else each for each in odds], axis=2)

        for table, key, sides in (
            ("inclusion", "term", hypotheses.inclusion),
            ("comparisons", "name", hypotheses.comparisons),
        ):
            if sides:
                values, label = evidence(sides), {key: _texts(list(sides))}
                self._append(table, position, **label, **mean("mean_log_bf", values), **quantiles(values))
        if plan.decisions:
            outcomes = decision_outcomes(plan, hypotheses, log_bf, contrasts)
            self._append("decisions", position, **self._rates(position, terms, outcomes))

    def _add_sequential(self, position: int, terms: frozenset[Term], outcome: np.ndarray, stop: np.ndarray) -> None:
        rates = self._rates(position, terms, outcome)
        self._append("sequential", position, **rates, **mean("mean_participants", stop), **quantiles(stop, True))
        looks = self._cells[position].looks
        shares = [
            {k: x for code, name in OUTCOMES.items() for k, x in rate(name, (stop == n) & (outcome == code)).items()}
            for n in looks
        ]
        columns = {key: np.stack([each[key] for each in shares], axis=2) for key in shares[0]}
        self._append(
            "stopping",
            position,
            decision=np.repeat(rates["decision"], len(looks)),
            participants=np.tile(looks, outcome.shape[2]),
            **{key: values.reshape(self._settings, -1) for key, values in columns.items()},
        )

    def _rates(self, position: int, terms: frozenset[Term], outcomes: np.ndarray) -> dict[str, np.ndarray]:
        decisions = self._plan.decisions
        study = self._cells[position].study
        truths = [
            true_contrast_side(rule.contrast, self._plan, study)
            if rule.contrast
            else true_side(rule, self._plan, terms, self._tied)
            for rule in decisions
        ]
        columns = {"decision": _texts([decision.name for decision in decisions]), "truth": _texts(truths)}
        for code, name in OUTCOMES.items():
            columns |= rate(name, outcomes == code)
        misleading = rate("misleading", outcomes == np.array([AGAINST if side == "h1" else SUPPORT for side in truths]))
        known = np.array([side is not None for side in truths])
        return columns | {key: np.where(known, values, np.nan) for key, values in misleading.items()}

    def _append(self, table: str, position: int, /, **columns: Any) -> None:
        """Each column broadcasts to (settings, rows)."""
        columns = {"cell": position + 1, "setting": np.arange(self._settings)[:, None] + 1, **columns}
        arrays = np.broadcast_arrays(*columns.values())
        self._parts[table].append({key: array.ravel() for key, array in zip(columns, arrays, strict=True)})


def design_frame(cells: Sequence[Cell]) -> pd.DataFrame:
    """A numbered row for each cell. An effect with a pattern of means among its values is text."""
    columns: dict[str, Sequence[Any]] = {"cell": range(1, len(cells) + 1)}
    for key in "participants", "trials", "items", "baseline":
        if getattr(cells[0].study, key):
            columns[key] = [getattr(cell.study, key) for cell in cells]
    for key in "effects", "variances":
        for label in getattr(cells[0], key):
            values = [getattr(cell, key)[label] for cell in cells]
            patterned = any(isinstance(value, tuple) for value in values)
            columns[f"{key}.{label}"] = list(map(_effect_text, values)) if patterned else values
    return pd.DataFrame(columns)


def _effect_text(size: EffectSize) -> str:
    return f"[{', '.join(map(_effect_text, size))}]" if isinstance(size, tuple) else f"{size:.15g}"


def _texts(texts: Sequence[str | None]) -> np.ndarray:
    return np.array(texts, object)
