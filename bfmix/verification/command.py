"""Recomputing a saved result from the plan inside it, and comparing the two."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.data.load import load_dataset, source_files
from bfmix.data.sources import read_bytes
from bfmix.errors import BfmixError, DataError, Place, SpecError
from bfmix.inference.analysis import analyse
from bfmix.inference.fitting import Progress
from bfmix.inference.inputs import DataSource, with_inputs
from bfmix.inference.pointer import find_data
from bfmix.inference.result import Result
from bfmix.inference.scale_grid import vary_scales
from bfmix.inference.status import Status
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.spec.build import build_plan
from bfmix.spec.digest import plan_digest
from bfmix.spec.grid import OVERRIDE_WARNING
from bfmix.spec.lock import marked
from bfmix.spec.plan import LockCheck, Plan
from bfmix.spec.release import release_of
from bfmix.spec.schema import SCHEMA_VERSION
from bfmix.text import decode
from bfmix.verification.agreement import Difference, differences
from bfmix.version import __version__

VERIFIABLE = ("run", "sensitivity")


@dataclass(frozen=True)
class SavedResult:
    path: Path
    content: dict[str, Any]
    plan: Plan
    sources: tuple[str | Path | pd.DataFrame, ...]  # the data, or the files that may be the data


@dataclass(frozen=True, eq=False, repr=False)
class VerifyResult(Result):
    """Whether a saved result agrees with its recomputation. It is true exactly when it does."""

    saved: SavedResult
    dataset: Dataset | None  # None if the plan cannot read the data
    digest: str  # of the plan in the result
    found: tuple[Difference, ...]

    @property
    def verified(self) -> bool:
        return not self.found

    @property
    def differences(self) -> pd.DataFrame:
        rows = [(each.where, _text(each.saved), _text(each.recomputed), each.allowed) for each in self.found]
        return pd.DataFrame(rows, columns=["where", "saved", "recomputed", "allowed"]).astype({"allowed": float})

    @property
    def status(self) -> Status:
        return Status.DONE if self.verified else Status.NOT_HELD

    def __bool__(self) -> bool:
        return self.verified

    def __repr__(self) -> str:
        return "<bfmix: verified>" if self.verified else "<bfmix: NOT verified: see .differences>"


@command
def verify(
    result: str | Path, data: DataSource = None, *, jobs: int | None = None, watcher: Watcher = PYTHON
) -> VerifyResult:
    """Recompute a JSON result of `run` or `sensitivity`. See `verified` and `differences` of what comes back."""
    saved = _open_result(result, data)
    watcher.starting(saved.plan)
    return _recompute(saved, jobs, watcher.progress)


def _open_result(result: str | Path, data: DataSource = None) -> SavedResult:
    path, place = Path(result), Place(str(result))
    content = _read(path, place)
    provenance = content["provenance"]
    try:
        plan = build_plan(provenance["spec"], release=release_of(provenance.get("bfmix")))
        plan = marked(plan, _saved_lock(provenance.get("lock"), place))
    except SpecError as error:
        raise BfmixError(f"the plan in this result is not valid, so it was edited or damaged: {error}", place) from None
    if data is not None:
        return SavedResult(path, content, with_inputs(plan, path, data), (data,))
    if not isinstance(pointer := provenance.get("data_path"), str):
        raise DataError("this result's data did not come from a file. Give them after the result.", place)
    if not (sources := find_data(pointer, path.parent)):
        message = f'cannot find "{pointer}" near the result or in the working directory. Name it after the result.'
        raise DataError(message, place)
    return SavedResult(path, content, with_inputs(plan, path, *sources), tuple(sources))


def _recompute(saved: SavedResult, jobs: int | None, progress: Progress) -> VerifyResult:
    provenance = saved.content["provenance"]
    digest = plan_digest(provenance["spec"], saved.plan.release)
    release, sha256 = provenance.get("bfmix"), provenance.get("data_sha256")
    found = list(_lock_differences(saved.plan.lock, digest))
    warnings = list(saved.plan.lock.warnings if saved.plan.lock else ())
    if release != __version__:
        warnings.append(f"The result was made by bfmix {release}, and recomputed by bfmix {__version__}.")
    dataset = _load(saved, sha256)
    if isinstance(dataset, DataError):
        found.append(Difference("data", "readable by the plan", str(dataset)))
        return VerifyResult(saved.plan, saved, None, digest, tuple(found), warnings=tuple(warnings))
    fresh = _fresh_content(saved, dataset, jobs, progress)
    changed = list(differences(_body(saved.content), _body(fresh), same_release=release == __version__))
    if dataset.sha256 != sha256:
        found.append(Difference("provenance.data_sha256", sha256, dataset.sha256))
        same = " They give the same results, as when only line endings or unused columns differ." * (not changed)
        warnings.append(f"These are not the data that the result was made from: their hash differs.{same}")
    return VerifyResult(saved.plan, saved, dataset, digest, (*found, *changed), warnings=tuple(warnings))


def _read(path: Path, place: Place) -> dict[str, Any]:
    try:
        content = json.loads(decode(read_bytes(path, place.source)))
    except (ValueError, RecursionError):
        content = None
    provenance = content.get("provenance") if isinstance(content, dict) else None
    if not isinstance(provenance, dict) or not isinstance(provenance.get("spec"), dict):
        raise BfmixError("this is not a complete bfmix result. Give the file that `bfmix run --json` wrote.", place)
    if (version := content.get("schema_version")) != SCHEMA_VERSION:
        message = f"this result has format version {version}, but this bfmix reads {SCHEMA_VERSION}. Upgrade bfmix."
        raise BfmixError(message, place)
    if (command := content.get("command")) not in VERIFIABLE:
        raise BfmixError(
            f'this is a result of "{command}", and only those of run and sensitivity can be verified. '
            "Repeat that command and compare the two files.",
            place,
        )
    return content


def _saved_lock(lock: Any, place: Place) -> LockCheck | None:
    if lock is None:
        return None
    try:
        return LockCheck(str(lock["file"]), lock["status"], lock["digest"], tuple(map(str, lock["departures"])))
    except (TypeError, KeyError):
        raise BfmixError("this result's record of its lock is damaged. Restore the file.", place) from None


def _lock_differences(lock: LockCheck | None, digest: str) -> Iterator[Difference]:
    """What the result says of its lock must follow from the plan inside it."""
    if lock:
        status = "invalid" if lock.digest is None else "matches" if lock.digest == digest else "departs"
        if lock.status != status:
            yield Difference("provenance.lock.status", lock.status, status)


def _load(saved: SavedResult, sha256: object) -> Dataset | DataError:
    """The candidate with the recorded hash, or else the first."""
    first: Dataset | DataError | None = None
    for source in saved.sources:
        outcome: Dataset | DataError
        try:
            outcome = load_dataset(source, saved.plan.recipe)
            if outcome.sha256 == sha256:
                return outcome
        except DataError as error:
            if not any(map(os.path.isfile, source_files(source))):  # a wrong path, not changed data
                raise
            outcome = error
        first = first or outcome
    assert first is not None
    return first


def _fresh_content(saved: SavedResult, dataset: Dataset, jobs: int | None, progress: Progress | None) -> dict[str, Any]:
    # What is verified is the written JSON, field by field, so this one analysis needs the layer above it.
    from bfmix.report.api import to_json

    plan, content = saved.plan, saved.content
    if content["command"] == "sensitivity":
        return json.loads(to_json(vary_scales(plan, dataset, jobs=jobs, progress=progress)))
    extras = {name: name in content for name in ("criteria", "classical")}
    return json.loads(to_json(analyse(plan, dataset, jobs=jobs, progress=progress, **extras)))


def _body(content: dict[str, Any]) -> dict[str, Any]:
    """The part of a result that follows from its plan and data. A warning about the command line does not."""
    body = {key: value for key, value in content.items() if key != "provenance"}
    if isinstance(body.get("warnings"), list):
        body["warnings"] = [text for text in body["warnings"] if not str(text).startswith(OVERRIDE_WARNING)]
    return body


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
