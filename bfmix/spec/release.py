"""Releases of bfmix, so that a saved plan is read as the release that saved it meant it.

A result or a lock names the release that wrote it. Its plan is built with that release, and any other plan with the
current one. A change that would refuse an old plan, or alter its results, gets a name here and is guarded by it:

    if plan.release >= ACROSS_REQUIRED: ...      # or `document.release`, while the spec is being read
"""

import re
from typing import NamedTuple

from bfmix.version import __version__


class Release(NamedTuple):
    major: int
    minor: int


def release_of(version: object) -> Release:
    """The release of a version such as "0.1.0". One that cannot be read gets today's rules, which are the strictest."""
    match = re.match(r"([0-9]{1,9})\.([0-9]{1,9})", str(version))
    return Release(int(match[1]), int(match[2])) if match else CURRENT_RELEASE


CURRENT_RELEASE: Release = release_of(__version__)

# Each change, with the first release that has it.
SLOPE_CLASS = Release(0, 2)  # slopes have their own default scale, and their own axis in the default grid
ACROSS_REQUIRED = Release(0, 2)  # a decision on a term with a higher-order relative states `across`
UNIDENTIFIED_REFUSED = Release(0, 2)  # a decision on a term that the design cannot identify is an error
EFFECTS_FOLLOW_CONTRASTS = Release(0, 2)  # a difference between two levels is taken as the spec's contrast takes it
STORED_ORDER = Release(0, 2)  # levels are shown in the order of an ordered Categorical, or of SPSS's codes
TYPE_THREE_TESTS = Release(0, 2)  # a mixed design with unequal groups has F tests
FAMILY_REQUIRED = Release(0, 2)  # a response with two values needs `family`
CONTRASTS_ARE_HYPOTHESES = Release(0, 2)  # every analysis tests them, in the fullest model and not the most probable
UNIDENTIFIED_LOOKS_SKIPPED = Release(0, 2)  # `sequential` waits until the data identify every term
EXPORTS_KNOWN = Release(0, 2)  # rows that are not data are skipped; missing codes and repeated rows are refused
