"""The JSON of `bfmix simulate`: one entry for each cell and setting."""

from dataclasses import asdict
from typing import Any

from bfmix.analyses.simulate.command import SimulationResult
from bfmix.analyses.simulate.generator import EffectSize
from bfmix.inference.tables.simulation import FINDINGS
from bfmix.report.formats.json_text import records


def simulation_body(result: SimulationResult) -> dict[str, Any]:
    return {
        "replications": result.experiment.simulation.replications,
        "imprecise_data_sets": result.imprecise,
        "cells": _cell_payloads(result),
        "planning": _planning_payloads(result),
        "sequential": _sequential_payloads(result),
    }


def _findings(result: SimulationResult, table: str) -> dict[tuple[int, int], list[dict[str, Any]]]:
    """A table's rows without the columns of the design, by the numbers of their cell and their setting."""
    frame = getattr(result, table)
    findings = records(frame[FINDINGS[table].keys()])
    groups: dict[tuple[int, int], list[dict[str, Any]]] = {}
    for cell, setting, row in zip(frame["cell"].tolist(), frame["setting"].tolist(), findings, strict=True):
        groups.setdefault((cell, setting), []).append(row)
    return groups


def _design_payload(result: SimulationResult, number: int, setting: int) -> dict[str, Any]:
    cell, plan = result.experiment.cells[number - 1], result.experiment.settings[setting - 1]
    terms = {plan.variables.label(term): plan.scales.terms[term] for term in plan.variables.sorted(plan.scales.terms)}
    return {
        "trials": cell.study.trials,
        "items": cell.study.items,
        **({} if cell.study.baseline is None else {"baseline": cell.study.baseline}),
        "effects": {label: _effect_payload(size) for label, size in cell.effects.items()},
        "variances": cell.variances,
        "setting": setting,
        "scales": plan.scales.by_class() | {"terms": terms},
    }


def _effect_payload(size: EffectSize) -> object:
    return {"means": size} if isinstance(size, tuple) else size


def _cell_payloads(result: SimulationResult) -> list[dict[str, Any]]:
    models = _findings(result, "models")
    tables = {name: _findings(result, name) for name in ("inclusion", "comparisons", "decisions")}
    return [
        {
            "cell": key[0],
            "participants": result.experiment.cells[key[0] - 1].study.participants,
            **_design_payload(result, *key),
            **truth,
            **{
                field.key: {row["model"]: row[field.key] for row in models[key]}
                for field in FINDINGS["models"]
                if field.key != "model"
            },
            **{name: rows.get(key, []) for name, rows in tables.items()},
        }
        for key, (truth,) in _findings(result, "cells").items()
    ]


def _planning_payloads(result: SimulationResult) -> list[dict[str, Any]]:
    return [
        {**_design_payload(result, *key), **row} for key, rows in _findings(result, "planning").items() for row in rows
    ]


def _sequential_payloads(result: SimulationResult) -> list[dict[str, Any]]:
    looks, stopping = result.experiment.simulation.sequential, _findings(result, "stopping")
    return [
        {
            "cell": key[0],
            **(asdict(looks) if looks else {}),
            **_design_payload(result, *key),
            "decisions": decisions,
            "stopping": stopping[key],
        }
        for key, decisions in _findings(result, "sequential").items()
    ]
