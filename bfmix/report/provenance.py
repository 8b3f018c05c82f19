"""What every result says of its origin: the spec, the data and their rows, and the versions."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import scipy

from bfmix.data.dataset import Dataset
from bfmix.inference.pointer import data_pointer
from bfmix.paths import glob_folder, is_glob, user_path
from bfmix.report.kinds import counted
from bfmix.report.plan import space_facts
from bfmix.report.rows import percentage, row_facts, row_payload
from bfmix.report.wording import wording
from bfmix.spec.key_order import key_order
from bfmix.spec.plan import Plan
from bfmix.spec.resolved import resolved_spec
from bfmix.spec.schema import SCHEMA_VERSION
from bfmix.version import __version__


def payload(command: str, plan: Plan, dataset: Dataset | None, warnings: tuple[str, ...], **body: Any) -> dict:
    """The JSON of a command. It holds no time and no folder, so the same inputs give the same bytes."""
    spec = resolved_spec(plan)
    return {
        "schema_version": SCHEMA_VERSION,
        "command": command,
        "title": plan.title,
        "data": dataset and _data(plan, dataset),
        "reference": plan.reference,
        **body,
        "warnings": warnings,
        "provenance": {
            "bfmix": __version__,
            "libraries": {library.__name__: library.__version__ for library in (np, scipy, pd)},
            "data_sha256": dataset and dataset.sha256,
            "data_path": dataset and data_pointer(plan, dataset.source),
            "lock": plan.lock and asdict(plan.lock),
            "spec": spec,
            "key_order": key_order(spec),
        },
    }


def title(plan: Plan) -> str:
    return plan.title or f"Analysis of {plan.recipe.response}"


def facts(plan: Plan, dataset: Dataset | None) -> tuple[tuple[str, str], ...]:
    """The lines under the title."""
    response = _response_facts(plan, dataset)
    if dataset is None:
        return (*response, *space_facts(plan), *lock_facts(plan))
    lines = [("Data", data_name(dataset)), *row_facts(plan.recipe, dataset.account), *response]
    for group, split in _within_and_between(plan, dataset).items():
        sides = [f"{side}: {', '.join(split[side])}" for side in ("within", "between") if split[side]]
        lines.append(("Random", "; ".join([f"{group}, {counted(split['levels'], 'level')}", *sides])))
    return (*lines, *space_facts(plan), *lock_facts(plan))


def data_name(dataset: Dataset) -> str:
    """The file's name. A glob keeps its folder, since "*.csv" alone names nothing."""
    path = user_path(dataset.source)
    return path.relative_to(glob_folder(path).parent).as_posix() if is_glob(path) else path.name


def _response_facts(plan: Plan, dataset: Dataset | None) -> list[tuple[str, str]]:
    lines = [("Response", wording(plan).response)]
    if plan.recipe.is_binomial:
        lines.append(("Family", "binomial: logistic models, with effects and prior scales in log odds"))
        if dataset:
            lines.append(("Successes", successes_in_words(dataset)))
    return lines


def successes_in_words(dataset: Dataset) -> str:
    """As in "11,254 of 11,616 trials (96.9%)"."""
    successes, trials = dataset.successes, dataset.observations
    return f"{successes:,} of {counted(trials, 'trial')} ({percentage(successes, trials)})"


def lock_facts(plan: Plan) -> Iterator[tuple[str, str]]:
    if (lock := plan.lock) is None:
        return
    if lock.status == "invalid":
        yield "Lock", f"{lock.file} CANNOT BE TRUSTED: {lock.departures[0]}"
    elif lock.status == "departs":
        yield "Lock", f"the plan DEPARTS from {lock.file}"
        yield from (("Departure", departure) for departure in lock.departures)
    else:
        yield "Lock", f"the plan matches {lock.file}"
        yield "Digest", str(lock.digest)


def _data(plan: Plan, dataset: Dataset) -> dict[str, Any]:
    return {
        **row_payload(plan.recipe, dataset.account),
        "random": _within_and_between(plan, dataset),
        **({"trials": dataset.observations, "successes": dataset.successes} if plan.recipe.is_binomial else {}),
    }


def _within_and_between(plan: Plan, dataset: Dataset) -> dict[str, dict[str, Any]]:
    variables = plan.variables
    groups = {}
    for group in variables.random:
        between = dataset.between.get(group, ())
        groups[group] = {
            "levels": len(dataset.factors[group].levels),
            "within": [name for name in variables.factors + variables.covariates if name not in between],
            "between": [name for name in variables.names if name in between],
        }
    return groups
