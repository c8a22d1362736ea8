"""Shortening long names without losing the part that tells them apart."""

import re
from collections.abc import Sequence
from itertools import takewhile

_SHORT_ENOUGH = 12
_UP_TO_A_SEPARATOR = re.compile(r".*[\W_]", re.DOTALL)


def short_names(names: Sequence[str]) -> list[str]:
    """Drop the words that all long names begin or end with: `2026_TIFTON_PYT_101` becomes `…101`.

    Names that differed still differ.
    """
    if len(set(names)) < 2 or max(map(len, names)) <= _SHORT_ENOUGH:
        return list(names)
    start = _shared_words(names)
    end = _shared_words([name[start:][::-1] for name in names])
    return ["…" * (start > 0) + name[start : len(name) - end] for name in names]


def _shared_words(names: Sequence[str]) -> int:
    """Return the length of the whole words that all names begin with, leaving something of each."""
    stems = [name[:-1] for name in names]
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(min(stems), max(stems), strict=False))
    words = _UP_TO_A_SEPARATOR.match("".join(letter for letter, _ in shared))
    return words.end() if words else 0
