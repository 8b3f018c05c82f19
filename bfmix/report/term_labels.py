"""How the rows of inclusion tables are named for people.

Programs get a row for each term, with `tied_with` and `unidentified`. People get one row for terms that always enter
together, since their Bayes factor says nothing about any one of them, and a mark on a term that is not identified.
"""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from bfmix.models.averaging import Averaging
from bfmix.models.terms import varying_terms
from bfmix.spec.plan import Plan

MOST_TERMS_IN_LABEL = 7  # all those of three crossed factors
MARK = "not identified"
TIED_NOTE = "Terms joined by + always enter together. Their BF is for the set, and not for any one of them."
UNIDENTIFIED_NOTE = f"A term that is {MARK} adds nothing to its lower-order terms: its values come from the priors."


def marked(name: str, unidentified: bool) -> str:
    return f"{name} ({MARK})" if unidentified else name


def unmarked(label: str) -> str:
    return label.rpartition(" (")[0] if label.endswith(f"{MARK})") else label


def mark_unidentified(frame: pd.DataFrame, key: str = "term") -> pd.DataFrame:
    """The table with the mark added to the names in its column `key`."""
    return frame.assign(**{key: list(map(marked, frame[key], frame["unidentified"]))})


def set_label(terms: Sequence[str], unidentified: Collection[str] = ()) -> str:
    """The name of a term, or of terms that enter together: "A + A:id", or "B + B:id (B:id not identified)"."""
    label = " + ".join(terms[:MOST_TERMS_IN_LABEL])
    if len(terms) > MOST_TERMS_IN_LABEL:
        label += f" + {len(terms) - MOST_TERMS_IN_LABEL} more"
    return marked_set(label, terms, unidentified)


def marked_set(text: str, terms: Sequence[str], unidentified: Collection[str]) -> str:
    """The label or value of a set of terms, with a mark that names the unidentified ones unless all are."""
    lost = [term for term in terms if term in unidentified]
    if 0 < len(lost) < len(terms):
        return f"{text} ({', '.join(lost)} {MARK})"
    return marked(text, bool(lost))


def set_labels(inclusion: pd.DataFrame, key: str = "term") -> dict[str, str]:
    """For each set of tied terms, or term on its own: the member whose row stands for it, and the label of that row."""
    rows = inclusion.drop_duplicates(key).set_index(key)
    unidentified = set(rows.index[rows["unidentified"].astype(bool)]) if "unidentified" in rows else set()
    sets: dict[frozenset[str], list[str]] = {}
    for term, tied_with in zip(rows.index, rows["tied_with"], strict=True):
        sets.setdefault(frozenset([term, *tied_with]), []).append(term)
    return {_representative(rows, terms): set_label(terms, unidentified) for terms in sets.values()}


def _representative(rows: pd.DataFrame, terms: list[str]) -> str:
    """Tied terms differ only in their matched Bayes factors. The set's is the one that is matched most closely."""
    if len(terms) == 1 or "prior_matched" not in rows:
        return terms[0]
    matched = rows.loc[terms].dropna(subset="log_bf_matched")
    return terms[0] if matched.empty else str((matched["prior_matched"] + matched["prior_excluded_matched"]).idxmin())


def relabelled(frame: pd.DataFrame, labels: Mapping[str, str], key: str = "term") -> pd.DataFrame:
    """The rows of the terms that `labels` has, under those labels."""
    kept = frame[frame[key].isin(list(labels))]
    return kept.assign(**{key: kept[key].map(dict(labels))}).reset_index(drop=True)


def by_set(inclusion: pd.DataFrame, key: str = "term") -> pd.DataFrame:
    """An inclusion table, or a stack of them, as people see it."""
    return relabelled(inclusion, set_labels(inclusion, key), key)


def label_notes(frame: pd.DataFrame) -> tuple[str, ...]:
    """What the labels of a table's terms mean, if any is more than a name."""
    notes = []
    if "tied_with" in frame and any(frame["tied_with"]):
        notes.append(TIED_NOTE)
    if "unidentified" in frame and frame["unidentified"].any():
        notes.append(UNIDENTIFIED_NOTE)
    return tuple(notes)


def decided_sets(plan: Plan) -> dict[str, str]:
    """For each decision on a term that is tied to others, the label of the set that it is really about."""
    terms = {decision.name: decision.inclusion for decision in plan.decisions if decision.inclusion}
    if not terms:
        return {}
    tied = Averaging(plan.models, plan.variables).tied_sets()
    labels = {name: [plan.variables.label(member) for member in tied.get(term, ())] for name, term in terms.items()}
    return {name: set_label(members) for name, members in labels.items() if len(members) > 1}


def decided_across(plan: Plan) -> dict[str, str]:
    """For each decision on a term, the models that it is across, where that makes a difference."""
    on_terms = [(decision, decision.inclusion) for decision in plan.decisions if decision.inclusion]
    varying = varying_terms([model.terms for model in plan.models]) if on_terms else frozenset()
    return {
        decision.name: f"across {decision.across} models"
        for decision, term in on_terms
        if decision.across == "matched" or plan.variables.higher_relatives(term, varying)
    }


def decision_labels(plan: Plan) -> dict[str, str]:
    """Each decision's name, for where its subject is not shown, with what a reader could not assume."""
    sets, across = decided_sets(plan), decided_across(plan)
    labels = {}
    for name in (decision.name for decision in plan.decisions):
        details = [f"on {sets[name]} together"] if name in sets else []
        if name in across:
            details.append(across[name])
        labels[name] = f"{name} ({', '.join(details)})" if details else name
    return labels
