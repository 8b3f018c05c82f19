import unicodedata

import pytest

from bfmix.errors import SpecError
from bfmix.spec.load import load_plan

SMALL = "response: y\nfactors: [A]\nmodels: {a: A}\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n  ", "\n\u00a0\u00a0"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: f"---\n{text}\n---\n",
        lambda text: text.replace("0.75", "0,75").replace("0.002", "2E-3"),
        lambda text: text.replace("[A, B, W]", "A, B, W").replace("[W]", "W"),
        lambda text: text.replace("transform: log", "transform: Log"),
        lambda text: text + "covariates:\nspace: null\n",
        lambda text: text.replace("between: [W]", "between: &group [W]").replace("{S: W}", "{S: *group}"),
    ],
)
def test_a_spec_as_people_save_it(load_text, every_key, saved):
    assert load_text(saved(every_key)) == load_text(every_key)


def test_values_stay_text(load_text):
    plan = load_text("response: y\nfactors: [no, 01]\nmodels: {null: 1, 1:3: no}\nwhere: {on: [01, off, 1.0]}\n")
    assert [model.name for model in plan.models] == ["null", "1:3"]
    assert (plan.variables.factors, plan.recipe.where[0].values) == (("no", "01"), ("01", "off", "1.0"))


@pytest.mark.parametrize(
    ("addition", "line", "words"),
    [
        ("scales:\n\tfixed: 1", 5, "indented with a tab"),
        ("scales: {fixed: 0,5}", 4, "decimal point, as in 0.5"),
        ("where: {rt: {above: 0,2}}", 4, "decimal point, as in 0.2"),
        ("sensitivity: {fixed: [1,5, 2,5]}", 4, "decimal point, as in 1.5"),
        ("random: [S\ntitle: x", 4, "not closed"),
        ("title: 'x\ndata: y", 4, "quote opened"),
        ('data: "C:\\Users\\data.csv"', 4, "backslash"),
        ("title: Stroop: a study", 4, "in quotes"),
        ("wide: {A}_{B}", 4, "in quotes"),
        ("title: !!python/object/apply:os.getcwd []", 4, "tags are not allowed"),
        ("data: *csv", 4, "in quotes"),
        ("title: &a [*a]", 4, "no anchor"),
        ("title: a\x07", 4, "control character"),
        ("```", 4, "code fence"),
        ("---\ntitle: x", 5, "one spec"),
        ("title: " + "[" * 2000 + "]" * 2000, 4, "nested more than"),
    ],
)
def test_yaml_mistakes(load_text, addition, line, words):
    with pytest.raises(SpecError, match=words) as caught:
        load_text(SMALL + addition + "\n")
    assert caught.value.place.line == line


def test_a_list_without_spaces_is_a_list(load_text):
    assert load_text(SMALL + "where: {block: [1,2,10]}").recipe.where[0].values == ("1", "2", "10")


def test_aliases_count_at_their_full_size(load_text):
    levels = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]" for i in range(12)]
    with pytest.raises(SpecError, match="more than 200,000 values"):
        load_text("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "is empty"), ("id,rt\n1,2\n", "name the spec first"), ("#" * 1_000_001, "at most 1,000,000 bytes")],
    ids=["empty", "data", "large"],
)
def test_files_that_are_no_spec(load_text, content, words):
    with pytest.raises(SpecError, match=words):
        load_text(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(SpecError, match=r"absent\.yaml: cannot read the spec"):
        load_plan(tmp_path / "absent.yaml")


def test_a_mapping_that_holds_itself():
    spec = {}
    spec["models"] = spec
    with pytest.raises(SpecError, match="nested more than"):
        load_plan(spec)
