"""Gymnasium takes only Python's own integers as seeds, and users often have NumPy's."""

import operator


def python_seed(seed: int | None) -> int | None:
    return None if seed is None else operator.index(seed)
