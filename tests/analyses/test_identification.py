import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import bfmix
from bfmix.errors import SpecError
from bfmix.inference.analysis import analyse
from bfmix.inference.inputs import read_data
from bfmix.report.api import document_of, to_json
from bfmix.spec.load import load_plan
from bfmix.spec.release import Release

TWO_WAY = {"response": "y", "factors": ["A", "B"], "space": {"full": "A*B"}}


def crossing(replicates=3, **counts):
    levels = [[f"{name.lower()}{k + 1}" for k in range(count)] for name, count in counts.items()]
    frame = pd.DataFrame(list(itertools.product(*levels)) * replicates, columns=list(counts))
    rng = np.random.default_rng(1)
    return frame.assign(y=rng.normal(size=len(frame)), x=rng.normal(size=len(frame)))


def empty_cell(**counts):
    return crossing(**counts).query("not (A == 'a2' and B == 'b2')")


def checked(frame, full, **keys):
    names = {"factors": [name for name in "ABC" if name in full], "random": ["S"] if "S" in full else []}
    spec = {"response": "y", **names, "covariates": ["x"] if "x" in full else [], "space": {"full": full}, **keys}
    return bfmix.check(spec, frame)


def lost(result):
    return result.terms["term"][result.terms["unidentified"]].tolist()


def between():
    frame = crossing(S=8, A=2)
    return frame.assign(B=np.where(frame.S < "s5", "b1", "b2"))


def latin_square():
    frame = crossing(A=3, B=3)
    return frame.assign(C=(frame.A.str[1].astype(int) + frame.B.str[1].astype(int)) % 3)


def nested():
    frame = crossing(B=4)
    return frame.assign(A=np.where(frame.B < "b3", "a1", "a2"))


@pytest.mark.parametrize(
    ("frame", "full", "expected"),
    [
        (empty_cell(A=2, B=2), "A*B", ["A:B"]),
        (empty_cell(A=2, B=3), "A*B", []),
        (empty_cell(A=2, B=2, C=2), "A*B*C", ["A:B", "A:B:C"]),
        (crossing(A=2, B=2, C=2).query("not (A == 'a1' and B == 'b1' and C == 'c1')"), "A*B*C", ["A:B:C"]),
        (nested(), "A*B", ["A:B"]),
        (latin_square(), "A*B*C", ["A:B:C"]),
        (latin_square(), "A + B + C", []),
        (crossing(9, A=2), "A*x", []),
        (crossing(9, A=2).assign(x=lambda f: f.x.where(f.A == "a1", 3.0)), "A*x", ["A:x"]),
        (between(), "A*B + A*S", []),
        (between().query("not (S == 's1' and A == 'a1')"), "A*B + A*S + x:S", []),
        (between(), "B*S", ["B:S"]),
    ],
)
def test_which_terms_are_unidentified(frame, full, expected):
    assert lost(checked(frame, full)) == expected


def test_the_mark_agrees_with_the_rank_of_indicator_columns():
    rng, whole = np.random.default_rng(2), crossing(1, A=2, B=3, C=2)

    def rank(frame, terms):
        columns = [pd.get_dummies(frame[list(term)].sum(axis=1)) for term in terms]
        return np.linalg.matrix_rank(np.hstack(columns).astype(float))

    for _ in range(15):
        frame = pd.concat([whole.iloc[rng.permutation(12)[: rng.integers(9, 12) - 2]]] * 2)
        frame = frame.assign(y=rng.normal(size=len(frame)))
        expected = [
            ":".join(term)
            for term in ("AB", "AC", "BC", "ABC")
            if rank(frame, [term]) == rank(frame, itertools.combinations(term, len(term) - 1))
        ]
        assert lost(checked(frame, "A*B*C")) == expected


def test_an_empty_cell_is_named_once():
    warnings = checked(empty_cell(A=2, B=2, C=2), "A*B*C").warnings
    assert [text for text in warnings if "empty cell" in text] == ['"A:B" has an empty cell: A = a2, B = b2.']


def test_a_partly_identified_term_says_what_is_left():
    assert any("leave 1 of its 2 degrees" in text for text in checked(empty_cell(A=2, B=3), "A*B").warnings)


def test_ordinary_designs_raise_no_alarm():
    assert checked(between().query("not (S == 's1' and A == 'a1')"), "A*B + A*S").warnings == ()


def shown(result):
    tables = document_of(result).visible_tables
    cells = [(column.heading, *texts) for table in tables for column, texts in table.cells(table.rows)]
    return " | ".join(itertools.chain(*cells))


@pytest.mark.parametrize("command", ["run", "check", "sensitivity", "sequential", "estimate"])
def test_the_term_is_marked_in_the_tables(command):
    assert "A:B (not identified)" in shown(getattr(bfmix, command)(TWO_WAY, empty_cell(A=2, B=2)))


def test_the_term_is_marked_in_json_and_in_the_paragraph():
    result = bfmix.run(TWO_WAY, empty_cell(A=2, B=2))
    assert [row["unidentified"] for row in json.loads(to_json(result))["inclusion"]] == [False, False, True]
    assert "The design did not identify A:B" in " ".join(document_of(result).write_up()[1:])


def test_a_batch_marks_only_the_analyses_with_the_empty_cell():
    frame = pd.concat([empty_cell(A=2, B=2).assign(lab="one"), crossing(A=2, B=2).assign(lab="two")])
    result = bfmix.batch(TWO_WAY, frame, by="lab", jobs=1)
    assert result.inclusion.query("unidentified")[["group", "term"]].to_numpy().tolist() == [["one", "A:B"]]
    assert shown(result).count("(not identified)") == 1


@pytest.mark.parametrize("smaller", ["1", "A"])
def test_a_batch_names_the_unidentified_member_of_a_tied_set(smaller):
    spec = {"response": "y", "factors": ["A", "B"], "models": {"smaller": smaller, "full": "A*B"}}
    frame = pd.concat([empty_cell(A=2, B=2).assign(lab="one"), crossing(A=2, B=2).assign(lab="two")])
    cells = shown(bfmix.batch(spec, frame, by="lab", jobs=1)).split(" | ")
    one, two = cells[4:6]  # after the column of labs and the set's heading
    assert one.endswith(" (A:B not identified)") and "identified" not in two


def test_a_look_before_the_last_cell_fills_is_skipped():
    frame = crossing(A=2, B=2).sort_values(["A", "B"])
    assert bfmix.sequential(TWO_WAY, frame, jobs=1).looks["participants"].iloc[0] == 10


@pytest.mark.parametrize("command", ["run", "check", "sensitivity", "sequential"])
@pytest.mark.parametrize("subject", [{"inclusion": "A:B"}, {"comparison": "interaction"}])
def test_a_decision_on_the_term_is_refused(command, subject):
    spec = {
        "response": "y",
        "factors": ["A", "B"],
        "models": {"additive": "A + B", "full": "A*B"},
        "comparisons": {"interaction": {"h1": ["full"], "h0": ["additive"]}},
        "decisions": {"H": {**subject, "support": 10, "against": 0.1}},
    }
    with pytest.raises(SpecError, match='"A:B", which these data cannot identify'):
        getattr(bfmix, command)(spec, empty_cell(A=2, B=2))


def test_such_a_decision_in_a_result_of_the_first_release_still_verifies(tmp_path):
    frame = empty_cell(A=2, B=2)
    plan = load_plan({**TWO_WAY, "decisions": {"H": {"inclusion": "A:B", "support": 10, "against": 0.1}}})
    saved = json.loads(to_json(analyse(replace(plan, release=Release(0, 1)), read_data(plan, frame))))
    saved["provenance"]["bfmix"] = "0.1.0"
    (tmp_path / "old.json").write_text(json.dumps(saved), encoding="utf-8")
    assert bfmix.verify(tmp_path / "old.json", frame).verified


def test_the_sentences_of_sensitivity_mark_the_term_wherever_they_name_it():
    spec = {**TWO_WAY, "sensitivity": {"fixed": [0.5, 1]}}
    text = bfmix.sensitivity(spec, empty_cell(A=2, B=2), jobs=1).paragraphs[1]
    assert text.count("B interaction (not identified)") == text.count("B interaction") > 0


def test_a_best_model_with_the_term_is_called_no_evidence_for_it():
    spec = {"response": "y", "factors": ["A", "B"], "models": {"none": "1", "full": "A*B"}}
    rows = empty_cell(A=2, B=2).eval("y = y + 5 * (A == 'a2')", engine="python")
    assert "Its lead is no evidence for A:B" in " ".join(bfmix.run(spec, rows, jobs=1).paragraphs)


BETWEEN_SLOPE = {
    "response": "y",
    "factors": ["A"],
    "random": ["S"],
    "models": {"plain": "A + S", "slope": "A*S"},
    "comparisons": {"more": {"h1": ["slope"], "h0": ["plain"]}},
    "simulate": {"participants": 4, "trials": 2, "between": {"A": 2}, "replications": 3},
}


def test_a_simulation_marks_the_term_in_its_tables_figure_and_json():
    result = bfmix.simulate(BETWEEN_SLOPE, jobs=1)
    titles = " ".join(table.title for table in document_of(result).visible_tables)
    assert "A:S (not identified)" in titles and "more (not identified)" in titles
    labels = " ".join(text.get_text() for text in result.figures["bayes_factors"].findobj(Text)).split()
    assert labels.count("identified)") == 2
    (cell,) = json.loads(to_json(result))["cells"]
    assert cell["inclusion"][0]["unidentified"] and cell["comparisons"][0]["unidentified"]


def test_a_simulation_refuses_a_decision_on_the_term_before_its_work(monkeypatch):
    monkeypatch.setattr("bfmix.analyses.simulate.command.map_tasks", lambda *_, **__: pytest.fail("it began"))
    with pytest.raises(SpecError, match="cannot identify"):
        bfmix.simulate({**BETWEEN_SLOPE, "decisions": {"H": {"inclusion": "A:S"}}})
