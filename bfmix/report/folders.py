"""The folders of `--csv` and `--figures`, which hold the files of one analysis however often they are reused.

A hidden list in each folder has the hash of every file that bfmix wrote there. A file is removed only while it still
has that hash and is not an input, so the user's own files, copies and edits stay.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bfmix.errors import OutputError, Place
from bfmix.files import InputFiles

FILE_LIST = ".bfmix.files"
PROVENANCE = "provenance.json"

# Release 0.1.0 kept no list. Its tables are known by their names and by how their first lines begin.
_BY_SETTING_OR_LOOK = ("setting,name,", "setting,term,", "participants,name,", "participants,term,")
_SIMULATED = ("cell,participants,", "cell,trials,")
TABLES_OF_FIRST_RELEASE = {
    "analyses": ("file,group,response,status",),
    "audit": ("reason,models",),
    "cells": ("factors,cells,empty,", *_SIMULATED),
    "classical": ("term,f,df,error_df",),
    "comparisons": ("name,h1,h0", *_BY_SETTING_OR_LOOK, *_SIMULATED),
    "contrasts": ("name,level,mean,sd",),
    "counts": ("cell,rows",),
    "criteria": ("name,parameters,log_likelihood,",),
    "crossings": ("name,support,against,",),
    "decisions": ("name,inclusion,comparison,", *_BY_SETTING_OR_LOOK, *_SIMULATED),
    "differences": ("where,saved,recomputed,",),
    "effects": ("term,level,mean,sd",),
    "factors": ("name,type,count,levels",),
    "facts": ("subject,value",),
    "inclusion": ("term,prior,posterior,", *_BY_SETTING_OR_LOOK, *_SIMULATED),
    "individuals": ("term,level,unit,observed",),
    "looks": ("participants,latest,rows,",),
    "means": ("term,level,rows,observed",),
    "models": ("name,terms,prior", "name,weight,draws", *_BY_SETTING_OR_LOOK, *_SIMULATED),
    "planning": _SIMULATED,
    "r_squared": ("term,mean,sd,median",),
    "residual_bins": ("fitted,rows,mean,sd",),
    "residual_checks": ("check,value,expected",),
    "residual_quantiles": ("normal,residual",),
    "results": ("file,group,response,setting",),
    "rows": ("step,detail,rows",),
    "sequential": _SIMULATED,
    "settings": ("setting,fixed,random,",),
    "skipped": ("participants,reason",),
    "stopping": _SIMULATED,
    "summary": ("kind,name,min_log_bf,",),
    "terms": ("term,type,coding,",),
    "variation": ("term,mean,sd,median",),
    "warnings": ("warning\n",),
}


def refill(
    folder: Path, files: Mapping[str, bytes], provenance: bytes, inputs: InputFiles
) -> tuple[dict[Path, bytes], list[Path]]:
    """What to write and what to remove, for the folder to hold these files, by name, in place of an earlier run's.

    Tables and figures may share a folder, and neither displaces the other while they have the same provenance.
    """
    earlier_provenance, earlier = _read_list(folder)
    for name in sorted(files.keys() - earlier.keys()):
        _refuse_users_table(folder / name, files[name])
    hashes = {name: _hash(content) for name, content in files.items()}
    kinds = {_is_table(name) for name in files}
    outdated = []
    for name, recorded in earlier.items():
        path = folder / name
        if name in files or not _is_unchanged(path, recorded) or path in inputs:
            continue
        if _is_table(name) not in kinds and earlier_provenance == _hash(provenance):
            hashes[name] = recorded
        else:
            outdated.append(path)
    listing = json.dumps({"provenance": _hash(provenance), "files": hashes}, indent=2, sort_keys=True) + "\n"
    return {folder / name: content for name, content in {**files, FILE_LIST: listing.encode()}.items()}, outdated


def _refuse_users_table(path: Path, table: bytes) -> None:
    """Spare a file such as a lab's own participants.csv. The first release's tables replace any file of their names."""
    if path.suffix != ".csv" or path.stem in TABLES_OF_FIRST_RELEASE:
        return
    header = table.partition(b"\n")[0]
    with suppress(OSError):  # most often there is no such file; any other fault shows when it is written
        if path.is_file() and not path.read_bytes().startswith(header):
            message = "bfmix did not write this file, and would replace it with a table. Give --csv another folder."
            raise OutputError(message, Place(str(path)))


def _read_list(folder: Path) -> tuple[str | None, dict[str, str]]:
    """The hash of the earlier run's provenance, and that of each of its files. What cannot be read names no file."""
    try:
        if not (folder / FILE_LIST).exists():
            return _list_of_first_release(folder)
        listing = json.loads((folder / FILE_LIST).read_bytes())
        present = {path.name for path in folder.iterdir()}  # so that no name can lead out of the folder
        return listing["provenance"], {name: listing["files"][name] for name in listing["files"] if name in present}
    except (OSError, ValueError, TypeError, KeyError):
        return None, {}


def _list_of_first_release(folder: Path) -> tuple[str | None, dict[str, str]]:
    provenance = folder / PROVENANCE
    if json.loads(provenance.read_bytes())["bfmix"] != "0.1.0":
        return None, {}
    finished = provenance.stat().st_mtime_ns  # it was written last, so a later table has been edited
    hashes = {PROVENANCE: _hash(provenance.read_bytes())}
    for name, starts in TABLES_OF_FIRST_RELEASE.items():
        path = folder / f"{name}.csv"
        if path.is_file() and path.stat().st_mtime_ns <= finished:
            content = path.read_bytes()
            if content.startswith(tuple(start.encode() for start in starts)):
                hashes[path.name] = _hash(content)
    return hashes[PROVENANCE], hashes


def _is_unchanged(path: Path, recorded: str) -> bool:
    try:
        return path.is_file() and not path.is_symlink() and _hash(path.read_bytes()) == recorded
    except OSError:
        return False


def _is_table(name: str) -> bool:
    return name.endswith(".csv") or name == PROVENANCE


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
