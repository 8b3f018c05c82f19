import pytest

from bfmix.data.load import load_dataset
from bfmix.data.recipe import Filter, ReadOptions, Recipe
from bfmix.errors import DataError
from bfmix.models.terms import Variables


@pytest.fixture
def recipe():
    def make(response="y", factors=("a",), random=(), covariates=(), read=None, where=(), **keys):
        filters = tuple(Filter(column, test, tuple(values)) for column, test, *values in where)
        variables = Variables(tuple(factors), tuple(random), tuple(covariates))
        keys.setdefault("family", "normal")  # many of the files here have only two rows
        return Recipe(response, variables, read=ReadOptions(**read or {}), where=filters, **keys)

    return make


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file in the working folder, so that messages hold a short name."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="d.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def load(save, recipe):
    return lambda content, extra=(), **keys: load_dataset(save(content), recipe(**keys), extra)


@pytest.fixture
def refusal(load):
    def message(content, **keys):
        with pytest.raises(DataError) as caught:
            load(content, **keys)
        return str(caught.value)

    return message
