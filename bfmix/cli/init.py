import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from bfmix.errors import OutputError, Place, SpecError
from bfmix.streams import tell

_LIST_KEYS = ("columns", "missing")


def _names_option(flag: str, meaning: str) -> object:
    return typer.Option(flag, metavar="NAMES", help=f'{meaning}, with commas between them; "" for none.')


def init(
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help="A file, a quoted glob, or - for standard input.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="Where to write; - is standard output. Default: DATA's name, .yaml."
        ),
    ] = None,
    response: Annotated[str | None, typer.Option("--response", metavar="NAME", help="The measure.")] = None,
    random: Annotated[list[str] | None, _names_option("--random", "Random factors")] = None,
    factors: Annotated[list[str] | None, _names_option("--factors", "Fixed factors")] = None,
    covariates: Annotated[list[str] | None, _names_option("--covariates", "Numeric predictors")] = None,
    wide: Annotated[
        str | None, typer.Option("--wide", metavar="PATTERN", help='The columns to stack, as in "{cond}_{hand}".')
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option("--read", metavar="KEY=VALUE", help="A reading key, as in sheet=Data.")
    ] = None,
    example: Annotated[
        str | None, typer.Option("--example", metavar="NAME", help="Copy a worked example and its data here instead.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
) -> None:
    """Write a commented first spec for a data file."""
    from bfmix.analyses.init.examples import example_files, example_names

    summary: Sequence[str] = ()
    doubts: Sequence[str] = ()
    if example is not None:
        if any((data, output, response, random, factors, covariates, wide, read)):
            raise SpecError("--example copies into the current folder, and takes no data file or other option.")
        files = {Path(name): content for name, content in example_files(example).items()}
        spec, *tables = files
        # Examples share data files, so one that is already here, unchanged, is no obstacle.
        present = [path for path in tables if path.is_file() and path.read_bytes() == files[path]]
        files = {path: content for path, content in files.items() if path not in present}
        remedy, advice = "Run this in another folder.", ""
    elif data is None:
        raise SpecError(f"name a data file, or copy an example with --example: {', '.join(example_names())}.")
    else:
        from bfmix.analyses.init.command import draft_spec
        from bfmix.analyses.init.roles import Choices
        from bfmix.paths import user_path

        spec = user_path(output) if output else _spec_name(data)
        choices = Choices(response, _split(random), _split(factors), _split(covariates))
        draft = draft_spec(data, choices, wide, _read_keys(read), spec.parent)
        files, summary, doubts = {spec: draft.text.encode()}, draft.summary, draft.doubts
        remedy, advice = "Choose another path with --output.", " Check the lines marked GUESS."
    _write_new(files, remedy)
    is_reported = not quiet and str(spec) != "-"
    if is_reported:
        tell("\n".join([f"Wrote {_in_brief(list(files))}.{advice}", *summary]))
    for doubt in doubts:
        tell(f"warning: {doubt}")
    if is_reported:
        command = "run" if data or b"\ndata:" in files[spec] else "simulate"
        tell(f"Next: bfmix {command} {_quoted(str(spec))}{' DATA' if data == '-' else ''}")


def _in_brief(paths: Sequence[Path]) -> str:
    """The files by name, but those in a subfolder that holds several of them by their number."""
    in_folder = Counter(path.parent for path in paths if path.parent != Path())
    named = [str(path) for path in paths if in_folder[path.parent] < 2]
    counted = [f"{count} files in {folder}" for folder, count in in_folder.items() if count >= 2]
    return " and ".join([*named, *counted])


def _quoted(path: str) -> str:
    """The path as one argument in the user's shell. On Windows, cmd knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(path)
    return path if re.fullmatch(r"[\w.:/\\-]+", path) else f'"{path}"'


def _write_new(files: Mapping[Path, bytes], remedy: str) -> None:
    from bfmix.files import check_paths, write_together
    from bfmix.paths import STANDARD_OUTPUT

    for path in files:
        if path not in STANDARD_OUTPUT and os.path.lexists(path):
            raise OutputError(f"this file exists, and init never overwrites one. {remedy}", Place(str(path)))
    check_paths(list(files), (), [path.parent for path in files])
    write_together(files)


def _spec_name(data: str) -> Path:
    stem = Path(re.sub(r"(?i)\.gz$", "", data)).stem
    return Path("spec.yaml" if data == "-" or re.search(r"[*?]", stem) else f"{stem}.yaml")


def _split(values: list[str] | None) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] if values else None


def _read_keys(pairs: list[str] | None) -> dict[str, object]:
    keys: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise SpecError(f'"{pair}" is not KEY=VALUE. Write it as in sheet=Data.', Place("--read"))
        keys[key] = _split([value]) if key in _LIST_KEYS else value
    return keys
