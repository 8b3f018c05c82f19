"""A length of time in words, rounded as befits an estimate."""

LARGEST_COUNT = 90  # of one unit; beyond it the next unit reads better
EXACT_BELOW = 15  # larger counts are rounded to fives


def duration(seconds: float) -> str:
    """Such as "3 seconds", "40 seconds" or "2 minutes"."""
    amount, unit = seconds, "second"
    for larger_unit in "minute", "hour":
        if amount > LARGEST_COUNT:
            amount, unit = amount / 60, larger_unit
    count = max(round(amount), 1) if amount < EXACT_BELOW else 5 * round(amount / 5)
    return f"1 {unit}" if count == 1 else f"{count:,} {unit}s"
