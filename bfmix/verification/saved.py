"""A saved result: its JSON, the plan inside it, and where its data are now."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bfmix.analyses.batch.parts import BatchData, named_sources
from bfmix.data.frames import is_frame
from bfmix.data.load import load_dataset
from bfmix.data.read import Source
from bfmix.data.sources import read_bytes
from bfmix.errors import BfmixError, DataError, Place, SpecError, listing
from bfmix.inference.inputs import with_inputs
from bfmix.inference.pointer import find_data
from bfmix.paths import user_path
from bfmix.spec.build import build_plan
from bfmix.spec.key_order import reordered
from bfmix.spec.lock import marked
from bfmix.spec.plan import LockCheck, Plan
from bfmix.spec.release import release_of
from bfmix.spec.schema import SCHEMA_VERSION
from bfmix.text import decode

VERIFIABLE = ("run", "sensitivity", "estimate", "sequential", "batch")


@dataclass(frozen=True)
class SavedData:
    """One data set of a saved result."""

    pointer: str | None  # its path when the result was made, if it was a file
    sha256: object
    candidates: tuple[Source, ...]  # the data, or the files that may be the data

    def source(self, plan: Plan) -> Source:
        """The candidate with the recorded hash, or else the first."""
        if len(self.candidates) > 1:
            for candidate in self.candidates:
                try:
                    if load_dataset(candidate, plan.recipe).sha256 == self.sha256:
                        return candidate
                except DataError:
                    continue
        return self.candidates[0]


@dataclass(frozen=True)
class SavedResult:
    path: Path
    content: dict[str, Any]
    spec: dict[str, Any]  # with its keys in their original order
    plan: Plan
    data: Mapping[str, SavedData]  # a batch's under their names; any other command has one

    @property
    def command(self) -> str:
        return self.content["command"]

    @property
    def responses(self) -> list[str]:
        """Those of a batch. Its spec names only the first."""
        analyses = self.content["analyses"] if self.command == "batch" else []
        return list(dict.fromkeys(row["response"] for row in analyses))


def open_result(result: str | Path, data: BatchData) -> SavedResult:
    """Read a result. Its data are `data`, or else they are looked for near it."""
    path, place = user_path(result), Place(str(result))
    content = _read(path, place)
    provenance = content["provenance"]
    spec = reordered(provenance["spec"], _key_order(content))
    try:
        plan = build_plan(spec, release=release_of(provenance.get("bfmix")))
    except SpecError as error:
        raise BfmixError(f"the plan in this result is not valid, so it was edited or damaged: {error}", place) from None
    plan = marked(plan, _saved_lock(provenance.get("lock"), place))
    if content["command"] == "batch":
        saved_data = _batch_data(content, plan, data, path.parent, place)
    else:
        saved_data = {"data": _single_data(provenance, data, path.parent, place)}
    sources = [source for each in saved_data.values() for source in each.candidates]
    return SavedResult(path, content, spec, with_inputs(plan, path, *sources), saved_data)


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
            f'this is a result of "{command}", and only those of {", ".join(VERIFIABLE)} can be verified. '
            "Repeat that command and compare the two files.",
            place,
        )
    return content


def _key_order(content: dict[str, Any]) -> Mapping[str, Any]:
    if isinstance(order := content["provenance"].get("key_order"), dict):
        return order
    # bfmix 0.1.0 recorded none. Rows are paired by name, so only the order of levels has to be recovered.
    account = content.get("data")
    return {"/wide": account.get("wide_columns")} if isinstance(account, dict) else {}


def _saved_lock(lock: Any, place: Place) -> LockCheck | None:
    if lock is None:
        return None
    try:
        return LockCheck(str(lock["file"]), lock["status"], lock["digest"], tuple(map(str, lock["departures"])))
    except (TypeError, KeyError):
        raise BfmixError("this result's record of its lock is damaged. Restore the file.", place) from None


def _single_data(provenance: dict[str, Any], data: BatchData, folder: Path, place: Place) -> SavedData:
    pointer = provenance.get("data_path") if isinstance(provenance.get("data_path"), str) else None
    sha256 = provenance.get("data_sha256")
    if isinstance(data, str | Path) or is_frame(data):
        return SavedData(pointer, sha256, (data,))
    if data is not None:
        raise DataError("this result has one data set. Name one file, or a glob in quotes.", place)
    if pointer is None:
        raise DataError("this result's data did not come from a file. Give them after the result.", place)
    if not (candidates := find_data(pointer, folder)):
        message = f'cannot find "{pointer}" near the result or in the working directory. Name it after the result.'
        raise DataError(message, place)
    return SavedData(pointer, sha256, tuple(candidates))


def _batch_data(
    content: dict[str, Any], plan: Plan, data: BatchData, folder: Path, place: Place
) -> dict[str, SavedData]:
    """Each file of a batch. `data` is a folder to look in, or the data as `batch` takes them."""
    hashes = _batch_hashes(content.get("analyses"), place)
    pointers = content["provenance"].get("data_paths")
    if not isinstance(pointers, dict):  # bfmix 0.1.0 recorded only their short names
        pointers = {}
    if isinstance(data, str | Path) and user_path(data).is_dir():
        folder, data = user_path(data), None
    given = {} if data is None else named_sources(plan, data)
    if len(given) == len(hashes) == 1:  # there is no doubt which is meant, whatever its name
        given = dict(zip(hashes, given.values(), strict=True))
    saved_data, missing = {}, []
    for name, sha256 in hashes.items():
        pointer = str(pointers.get(name, name))
        candidates: list[Source] = [given[name]] if name in given else [*find_data(pointer, folder)]
        if not candidates and sha256 is not None:  # without a hash, the batch could not read it either
            missing.append(pointer)
        saved_data[name] = SavedData(pointer, sha256, tuple(candidates or [folder / name]))
    if missing:
        raise DataError(
            f"cannot find {listing(missing)} near the result or in the working directory. "
            "Name the files, or their folder, after the result.",
            place,
        )
    return saved_data


def _batch_hashes(analyses: Any, place: Place) -> dict[str, object]:
    """The hash of each file, or None if none of its analyses had any rows."""
    labelled = isinstance(analyses, list) and all(
        isinstance(row, dict) and isinstance(row.get("file"), str) and isinstance(row.get("response"), str)
        for row in analyses
    )
    if not labelled or not analyses:
        raise BfmixError("this result's table of analyses is damaged. Restore the file.", place)
    hashes: dict[str, object] = {}
    for row in analyses:
        hashes[row["file"]] = hashes.get(row["file"]) or row.get("data_sha256")
    return hashes
