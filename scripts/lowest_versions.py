"""Print pip constraints that hold each dependency, and those of the users' extras, to its lowest declared version."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [requirements for extra, requirements in project["optional-dependencies"].items() if extra != "dev"]
for requirements in project["dependencies"], *extras:
    for requirement in requirements:
        floor = re.match(r"([\w-]+)>=([\w.]+)", requirement)
        if floor is None:
            raise SystemExit(f'pyproject.toml declares no lowest version for "{requirement}"')
        print(f"{floor[1]}=={floor[2]}")
