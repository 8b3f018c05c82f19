"""SPSS, Stata, Parquet and .rds files, and polars frames."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bfmix
from bfmix.data.load import load_dataset
from bfmix.data.recipe import FirstReadOptions
from bfmix.data.steps import Levels
from bfmix.errors import DataError

Y = [1.5, 2.5, 4.0, 3.0, np.nan]


@pytest.fixture
def spss(tmp_path):
    def write(values, labels):
        frame = pd.DataFrame({"a": values, "y": Y})
        pytest.importorskip("pyreadstat").write_sav(frame, tmp_path / "d.sav", variable_value_labels={"a": labels})
        return tmp_path / "d.sav"

    return write


def levels_of_rows(dataset):
    return [dataset.factors["a"].levels[code] for code in dataset.factors["a"].codes]


def test_the_value_label_na_is_a_level_unless_the_spec_lists_it(spss, recipe):
    path = spss([1.0, 2.0, 3.0, np.nan, 1.0], {1: "PA", 2: "NA", 3: "none"})
    dataset = load_dataset(path, recipe())
    assert levels_of_rows(dataset) == ["PA", "NA", "none"]
    assert 'The factor "a" has the level "NA"' in dataset.warnings[0]
    for marker in "NA", "2":
        assert levels_of_rows(load_dataset(path, recipe(read={"missing": (marker,)}))) == ["PA", "none"]


def test_value_labels_of_a_string_variable(spss, recipe):
    path = spss(["c", "n", "x", "", "c"], {"c": "control", "n": "NA"})
    assert levels_of_rows(load_dataset(path, recipe())) == ["control", "NA", "x"]
    for value in "c", "control":
        assert levels_of_rows(load_dataset(path, recipe(where=[("a", "not", value)]))) == ["NA", "x"]
    assert levels_of_rows(load_dataset(path, recipe(read={"missing": ("c",)}))) == ["NA", "x"]
    renamed = recipe(levels=(Levels("a", ("c", "n", "x"), ("one", "two", "two")),))
    assert levels_of_rows(load_dataset(path, renamed)) == ["one", "two", "two"]


def test_the_first_release_read_labels_otherwise(spss, recipe):
    old = replace(recipe(), read=FirstReadOptions())
    assert levels_of_rows(load_dataset(spss([1.0, 2.0, 3.0, 3.0, 1.0], {1: "PA", 2: "NA"}), old)) == ["PA", "3", "3"]
    assert levels_of_rows(load_dataset(spss(list("cnncc"), {"c": "control"}), old)) == list("cnnc")


def frame(ordered=True):
    return pd.DataFrame({"a": pd.Categorical(["pre", "NA", "pre", None, "NA"], ["pre", "NA"], ordered), "y": Y})


def write_stata(path, version):
    pytest.importorskip("pyreadstat")
    frame().to_stata(path, version=version)


def write_parquet(path):
    pytest.importorskip("pyarrow")
    frame().to_parquet(path)


def write_rds(path):
    pytest.importorskip("rdata").write_rds(path, frame(ordered=False).dropna(subset="a"))


WRITERS = [lambda path: write_stata(path, 114), lambda path: write_stata(path, 118), write_parquet, write_rds]


@pytest.mark.parametrize("write", WRITERS)
def test_levels_keep_their_names_and_order(tmp_path, recipe, write):
    write(tmp_path / "data")
    dataset = load_dataset(tmp_path / "data", recipe())
    assert dataset.response.tolist() == Y[:3]
    assert levels_of_rows(dataset) == ["pre", "NA", "pre"]
    assert dataset.factors["a"].shown_levels == ("pre", "NA")


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_that_is_cut_short(tmp_path, recipe, write):
    write(path := tmp_path / "data")
    path.write_bytes(path.read_bytes()[:120])
    with pytest.raises(DataError, match="again"):
        load_dataset(path, recipe())


@pytest.mark.parametrize(
    ("values", "attributes", "expected"),
    [
        ([19753.0, 19754.5, np.nan], {"class": "Date"}, ["2024-01-31", "2024-02-01"]),
        ([19753.0, 19754.0, np.inf], {"class": "Date"}, ["2024-01-31", "2024-02-01"]),
        (np.ma.masked_equal([19753, -1, 0], 0), {"class": ["IDate", "Date"]}, ["2024-01-31", "1969-12-31"]),
        ([0.0, 60.0, np.nan], {"class": ["POSIXct", "POSIXt"], "tzone": ""}, ["1970-01-01", "1970-01-01 00:01:00"]),
        (
            [1706689800.0, 1706742000.0, np.nan],
            {"class": ["POSIXct", "POSIXt"], "tzone": "Europe/Berlin"},
            ["2024-01-31 09:30:00", "2024-02-01"],
        ),
    ],
)
def test_dates_and_times_of_r(tmp_path, recipe, values, attributes, expected):
    rdata = pytest.importorskip("rdata")

    def with_class(value, attributes, converter):
        stored = converter.convert_to_r_object(value)
        stored.attributes = converter.convert_to_r_attributes({key: np.array(each) for key, each in attributes.items()})
        stored.info.object = stored.info.attributes = True
        return stored

    of_frame = {"names": ["a", "y"], "class": "data.frame", "row.names": [1, 2, 3]}
    classes = {
        pd.Series: lambda _, converter: with_class(np.asanyarray(values), attributes, converter),
        pd.DataFrame: lambda _, converter: with_class([pd.Series(), np.array(Y[:3])], of_frame, converter),
    }
    rdata.write_rds(tmp_path / "d.rds", pd.DataFrame(), constructor_dict=classes)
    assert levels_of_rows(load_dataset(tmp_path / "d.rds", recipe())) == expected
    with pytest.raises(DataError, match="is not a number"):
        load_dataset(tmp_path / "d.rds", recipe(factors=(), covariates=("a",)))


def test_an_absent_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert 'pip install "bfmix[parquet]"' in refusal(b"PAR1\x15\x00")


def test_a_polars_frame(recipe, tmp_path):
    polars = pytest.importorskip("polars")
    columns = {"a": ["pre", "post", "pre", None, "post"], "y": [1, 2, 4, 3, None]}
    data = polars.DataFrame(columns, schema_overrides={"a": polars.Enum(["pre", "post"])})
    dataset = load_dataset(data, recipe())
    assert dataset.response.tolist() == [1, 2, 4]
    assert dataset.factors["a"].shown_levels == ("pre", "post")
    spec = {"response": "y", "factors": ["a"], "space": {"full": "a"}}
    expected = bfmix.run(spec, pd.DataFrame(columns)).models
    pd.testing.assert_frame_equal(bfmix.run(spec, data).models, expected)
