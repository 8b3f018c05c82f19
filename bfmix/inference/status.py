"""How an analysis ended. The values are the command's exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    DONE = 0
    NOT_HELD = 1  # a required decision, a lock or a verification
    WRONG_INPUT = 2
    IMPRECISE = 3  # a number missed the tolerance, or a decision is undecidable
