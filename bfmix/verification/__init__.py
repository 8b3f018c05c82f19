"""`bfmix verify`: recompute a saved result and compare. It lies above `report`, whose JSON it reads.

Start at `command`. `agreement` says how far two values may differ, and `document` reports the outcome.
"""

from bfmix.verification import document  # noqa: F401 (it registers the document of a verification)
