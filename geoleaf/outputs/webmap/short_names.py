"""Shortening long names without losing the part that tells them apart."""

import os
import re
from collections.abc import Sequence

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
    words = _UP_TO_A_SEPARATOR.match(os.path.commonprefix([name[:-1] for name in names]))
    return words.end() if words else 0
