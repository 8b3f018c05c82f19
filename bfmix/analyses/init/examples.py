"""The worked examples that come with the package."""

import re
from pathlib import Path

from bfmix.errors import SpecError, suggestion

_PACKAGE = Path(__file__).parents[2]
_DATA_FOLDER = "../sample_data/"


def _home() -> Path:
    """A wheel carries the examples inside the package; a checkout has them beside it."""
    packaged = _PACKAGE / "example_files"
    return packaged if packaged.is_dir() else _PACKAGE.parent


def example_names() -> list[str]:
    return sorted(path.stem for path in (_home() / "specs").glob("*.yaml"))


def example_files(name: str) -> dict[str, bytes]:
    """The spec and then its data, by file name, ready to stand in one folder."""
    name = name.removesuffix(".yaml")
    if name not in example_names():
        raise SpecError(f'no example "{name}". {suggestion(name, example_names())}')
    spec = (_home() / "specs" / f"{name}.yaml").read_text(encoding="utf-8")
    files = {f"{name}.yaml": spec.replace(_DATA_FOLDER, "").encode()}
    if data := re.search(rf"""^data:\s*["']?{re.escape(_DATA_FOLDER)}([^\s"']+)""", spec, re.MULTILINE):
        folder = _home() / "sample_data"
        files |= {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(folder.glob(data[1]))}
    return files
