"""`bfmix verify`: recompute a saved result and compare. It lies above `report`, whose JSON it reads.

- `command`: the steps of a verification, and its result. Start here.
- `saved`: reads a result, rebuilds its plan and finds its data.
- `recomputing`: repeats its command with the options that it records.
- `agreement`: pairs the rows of the two results and lists their differences.
- `allowances`: how far two values may differ.
- `locks`: checks what the result says of its lock.
- `document`: reports the outcome.
"""

from bfmix.verification import document  # noqa: F401 (it registers the document of a verification)
