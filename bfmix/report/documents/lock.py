"""The document of `bfmix lock`."""

import pandas as pd

from bfmix.analyses.lock import LockResult
from bfmix.inference.tables.plans import LOCKED_FACTS
from bfmix.report import provenance
from bfmix.report.columns import shown_columns
from bfmix.report.document import Document, Table, document_of
from bfmix.report.term_labels import decided_across
from bfmix.spec.digest import plan_facts
from bfmix.spec.resolved import resolved_spec

ACTIONS = {"written": "written", "unchanged": "already holds this plan", "replaced": "replaced"}


@document_of.register
def document(result: LockResult) -> Document:
    plan = result.plan
    frozen = pd.DataFrame(plan_facts(resolved_spec(plan)).items(), columns=LOCKED_FACTS.keys())
    across = tuple(f'The decision "{name}" is {models}.' for name, models in decided_across(plan).items())
    return Document(
        f"{provenance.title(plan)}: locked plan",
        (("Lock", f"{result.path.name}, {ACTIONS[result.action]}"), ("Digest", result.digest)),
        (Table(frozen, "facts", "What the digest covers", shown_columns(LOCKED_FACTS), across),),
        provenance.payload("lock", plan, None, result.warnings, digest=result.digest, facts=frozen),
        ("Paste the digest into the preregistration, and keep the lock with the spec.",),
        result.warnings,
    )
