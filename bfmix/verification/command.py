"""Recomputing a saved result from the plan inside it, and comparing the two."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bfmix.analyses.batch.parts import BatchData
from bfmix.analyses.sequential import UNIT_WARNING
from bfmix.data.dataset import Dataset
from bfmix.errors import DataError
from bfmix.inference.inputs import with_inputs
from bfmix.inference.result import Result
from bfmix.inference.status import Status
from bfmix.inference.tables.estimates import OBSERVED
from bfmix.inference.tables.plans import DIFFERENCES
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.paths import source_files
from bfmix.report.api import to_json
from bfmix.spec.digest import plan_digest
from bfmix.spec.grid import OVERRIDE_WARNING
from bfmix.verification.agreement import Difference, differences
from bfmix.verification.locks import find_locks, lock_differences
from bfmix.verification.recomputing import recompute
from bfmix.verification.saved import SavedResult, open_result
from bfmix.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class VerifyResult(Result):
    """Whether a saved result agrees with its recomputation. It is true exactly when it does."""

    saved: SavedResult
    dataset: Dataset | None  # None for a batch, and if the plan cannot read the data
    digest: str  # of the plan in the result
    lock_found: bool  # whether the lock that the result names could be checked too
    found: tuple[Difference, ...]

    @property
    def verified(self) -> bool:
        return not self.found

    @property
    def differences(self) -> pd.DataFrame:
        rows = [(each.where, _text(each.saved), _text(each.recomputed), each.allowed) for each in self.found]
        return pd.DataFrame(rows, columns=DIFFERENCES.keys()).astype({"allowed": float})

    @property
    def status(self) -> Status:
        return Status.DONE if self.verified else Status.NOT_HELD

    def __bool__(self) -> bool:
        return self.verified

    def __repr__(self) -> str:
        return "<bfmix: verified>" if self.verified else "<bfmix: NOT verified: see .differences>"


@command
def verify(
    result: str | Path, data: BatchData = None, *, jobs: int | None = None, watcher: Watcher = PYTHON
) -> VerifyResult:
    """Recompute a JSON result of `run`, `sensitivity`, `estimate`, `sequential` or `batch`, and compare.

    `data` is needed only if they are not found near the result. For a batch it may also be their folder.
    See `verified` and `differences` of what comes back.
    """
    saved = open_result(result, data)
    lock_files = find_locks(saved)
    plan = with_inputs(saved.plan, *saved.plan.inputs, *lock_files)
    watcher.starting(plan)

    digest = plan_digest(saved.spec, plan.release)
    found = list(lock_differences(saved, digest, lock_files))
    warnings = list(plan.lock.warnings if plan.lock else ())
    if any(difference.where == "provenance.lock.digest" for difference in found):
        warnings.append(
            f"{lock_files[0]} is not the lock that the result was made with: it has been replaced or edited."
        )
    provenance = saved.content["provenance"]
    if (release := provenance.get("bfmix")) != __version__:
        warnings.append(f"The result was made by bfmix {release}, and recomputed by bfmix {__version__}.")
    if saved.command == "estimate" and OBSERVED.redefined_in and plan.release < OBSERVED.redefined_in:
        warnings.append(f'The column "{OBSERVED.key}" was not compared, since it is now the plain mean of the rows.')

    dataset, changed = _compare(saved, jobs, watcher)
    if dataset and dataset.sha256 != (sha256 := provenance.get("data_sha256")):
        found.append(Difference("provenance.data_sha256", sha256, dataset.sha256))
        warning = "These are not the data that the result was made from: their hash differs."
        if not changed:
            warning += " They give the same results, as when only line endings or unused columns differ."
        warnings.append(warning)
    return VerifyResult(plan, saved, dataset, digest, bool(lock_files), (*found, *changed), warnings=tuple(warnings))


def _compare(saved: SavedResult, jobs: int | None, watcher: Watcher) -> tuple[Dataset | None, list[Difference]]:
    sources = {name: data.source(saved.plan) for name, data in saved.data.items()}
    try:
        fresh, dataset = recompute(saved, sources, jobs, watcher)
    except DataError as error:
        if not any(any(map(os.path.isfile, source_files(source))) for source in sources.values()):
            raise  # a wrong path, not changed data
        return None, [Difference("data", "readable by the plan", str(error))]
    same_release = saved.content["provenance"].get("bfmix") == __version__
    saved_body, fresh_body = _body(saved.content, saved), _body(json.loads(to_json(fresh)), saved)
    return dataset, differences(saved_body, fresh_body, saved.plan, same_release=same_release)


def _body(content: dict[str, Any], saved: SavedResult) -> dict[str, Any]:
    """The part of a result that follows from its plan and data, and not from the command line or the files' places."""
    body = {key: value for key, value in content.items() if key != "provenance"}
    failures = []
    if saved.command == "batch":  # the message of a failure may name the spec's file and line
        failures = [str(row["failure"]) for row in body["analyses"] if row.get("failure")]
        body["analyses"] = [{**row, "failure": bool(row.get("failure"))} for row in body["analyses"]]
    if isinstance(body.get("warnings"), list):
        ignored = OVERRIDE_WARNING, UNIT_WARNING, *failures  # the first two depend on which options were typed
        body["warnings"] = [text for text in map(str, body["warnings"]) if not any(part in text for part in ignored)]
    if "key_order" not in saved.content["provenance"] and isinstance(body.get("data"), dict):
        # Filters count rows in their order, which bfmix 0.1.0 did not record. Their total does not depend on it.
        counts = body["data"].get("rows_filtered")
        if isinstance(counts, dict) and all(isinstance(count, int) for count in counts.values()):
            body["data"] = {**body["data"], "rows_filtered": sum(counts.values())}
    return body


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
