"""docs/python.md describes every public function with its parameters, the tables of its result, and every error."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

import bfmix

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
FUNCTIONS = [name for name in bfmix.__all__ if inspect.isfunction(getattr(bfmix, name))]
INTERNAL_TABLES = {"full", "full_models", "written_tables"}


def section(heading):
    return re.search(rf"(?ms)^#+ {heading}\n(.*?)(?=^##|\Z)", PAGE)[1]


def names_in(text):
    return set(re.findall(r"`(\w+)", text))


def tables_of(result_class):
    """The public fields and properties whose type is a DataFrame."""
    types = {}
    for base in reversed(result_class.__mro__):
        types |= inspect.get_annotations(base)
    for name, member in inspect.getmembers(result_class):
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            types[name] = inspect.get_annotations(getter).get("return")
    return {name for name, kind in types.items() if "DataFrame" in str(kind) and not name.startswith("_")}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_shown_with_its_parameters(name):
    shown = re.search(rf"`bfmix\.{name}\((.*?)\)`", section(f"`{name}`"))[1].split(", ")
    assert set(shown) == set(inspect.signature(getattr(bfmix, name)).parameters) - {"watcher"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_tables_of_a_result_are_named(name):
    returned = inspect.signature(getattr(bfmix, name)).return_annotation
    tables = tables_of(returned) if inspect.isclass(returned) else set()
    assert name != "run" or "inclusion" in tables
    assert tables - INTERNAL_TABLES - names_in(section(f"`{name}`")) == set()


def test_the_other_public_names_are_the_listed_errors():
    assert set(bfmix.__all__) - set(FUNCTIONS) == names_in(section("Errors"))
