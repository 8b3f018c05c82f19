"""The document of `bfmix verify`."""

from collections.abc import Iterator

from bfmix.inference.tables.plans import DIFFERENCES
from bfmix.report import provenance
from bfmix.report.columns import shown_columns
from bfmix.report.document import Document, Table, document_of
from bfmix.report.kinds import Kind, counted, some
from bfmix.verification.command import VerifyResult

LONGEST_VALUE = 200
VALUE = Kind(lambda text: text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}...", numeric=False)


@document_of.register
def document(result: VerifyResult) -> Document:
    plan, differences = result.saved.plan, result.differences
    columns = shown_columns(DIFFERENCES, saved=VALUE, recomputed=VALUE, allowed=Kind("{:.1e}".format))
    body = {"verified": result.verified, "digest": result.digest, "differences": differences}
    return Document(
        f"{provenance.title(plan)}: {'verified' if result.verified else 'NOT VERIFIED'}",
        tuple(_facts(result)),
        (Table(differences, "differences", "Differences", columns, long=True),),
        provenance.payload("verify", plan, result.dataset, result.warnings, **body),
        warnings=result.warnings,
    )


def _facts(result: VerifyResult) -> Iterator[tuple[str, str]]:
    saved, dataset = result.saved, result.dataset
    yield "Result", f"{saved.path.name}, of {saved.command}"
    if dataset:
        same = dataset.sha256 == saved.content["provenance"].get("data_sha256")
        yield "Data", f"{provenance.data_name(dataset)}, {'with the recorded hash' if same else 'with ANOTHER HASH'}"
    elif saved.command == "batch":
        yield "Data", some(list(saved.data), 4)
    yield "Digest", result.digest
    if saved.plan.lock and result.verified:
        yield from (fact for fact in provenance.lock_facts(saved.plan) if fact[0] != "Digest")
        if not result.lock_found:
            yield "Lock file", "not found, so this is only what the result records. Check the digest."
    agreement = "every value agrees with its recomputation within numerical error"
    yield "Outcome", agreement if result.verified else counted(len(result.found), "difference")
