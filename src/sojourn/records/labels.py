"""Labels in records, where one label may be typed in several ways."""

from collections import Counter

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import folded, natural_key
from sojourn.sheets.sheet import Column


def sorted_labels(columns: list[Column], source: str) -> list[str]:
    """The distinct labels. Of variants such as `Worn` and `worn.`, the commonest stands for all."""
    counts: Counter[str] = Counter()
    for column in columns:
        counts.update(dict(zip(column.texts, np.bincount(column.codes).tolist(), strict=True)))
    spelling: dict[str, str] = {}
    for text in sorted(counts.keys() - {""}, key=lambda text: (-counts[text], text)):
        if (other := spelling.setdefault(folded(text), text)) != text and len(text) == 1:
            raise InputError(
                f"{source}: {text!r} and {other!r} may or may not be the same. "
                "Spell them alike, or more differently."
            )
    return sorted(spelling.values(), key=natural_key)


def codes_of(column: Column, labels: list[str]) -> Ints:
    """Each cell's index in `labels`, or -1 for an empty cell."""
    index = {folded(text): code for code, text in enumerate(labels)}
    return np.array([index[folded(text)] if text else -1 for text in column.texts], np.int32)[
        column.codes
    ]
