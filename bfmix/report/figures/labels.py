"""Users' names as the text of a figure. A line ends between words or after : or *, and never inside a word."""

import re

from bfmix.streams import printable

LONGEST_WORD = 44  # characters. A longer one, such as a hash, would crowd out the plot, so it loses its middle
_WORD = re.compile(r"[^\s:*]*[:*]+ *|[^\s:*]+ *")
_AFTER_JOINT = re.compile(r"(?<=[_/-])(?=\w)")  # within a compound such as reaction_time


def label(text: object, width: int = 30, lines: int = 2) -> str:
    """A name in lines of about `width` characters. A word that is longer stays whole, on a line of its own.

    With too many lines, words are left out of the middle, since similar names differ at the end.
    """
    words = _words(printable(str(text)), width)
    folded = _fold(words, width)
    if len(folded) <= lines or len(words) <= 2:
        return "\n".join(folded)
    for kept in range(len(words) - 1, 1, -1):
        head, tail = words[: kept // 2], words[kept // 2 - kept :]
        folded = _fold([*head, f"…{tail[0]}", *tail[1:]], width)
        if len(folded) <= lines:
            break
    return "\n".join(folded)


def _words(text: str, width: int) -> list[str]:
    """The pieces between which a line may end, with their spaces. A compound is split only if it cannot fit."""
    words = []
    for word in _WORD.findall(text):
        parts = _AFTER_JOINT.split(word) if len(word.rstrip()) > width else [word]
        words += [_shortened(part, max(width, LONGEST_WORD)) for part in parts]
    return words


def _shortened(word: str, most: int) -> str:
    return word if len(word.rstrip()) <= most else f"{word[: most // 2]}…{word[-((most - 1) // 2) :]}"


def _fold(words: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1] + word.rstrip()) <= width:
            lines[-1] += word
        else:
            lines.append(word)
    return [line.rstrip() for line in lines]
