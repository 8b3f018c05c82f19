"""One document for each type of result, registered with `bfmix.report.document.document_of`. Start at `run`."""
