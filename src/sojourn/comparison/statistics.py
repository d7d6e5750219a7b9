"""Interquartile means over seeds, with percentile bootstrap intervals (Agarwal et al., 2021)."""

from typing import Any

import numpy as np

from sojourn.core.arrays import Floats

FEWEST_SEEDS = 5
_RESAMPLES = 2000
_ROUNDING = 1e-7


def iqm(scores: Floats) -> Any:
    """Along the last axis: the mean without the lowest and the highest quarter."""
    count = scores.shape[-1]
    return np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1)


def interval(scores: Floats) -> list[float] | None:
    if len(scores) < 2:
        return None
    resampled = iqm(np.random.default_rng(0).choice(scores, (_RESAMPLES, len(scores))))
    return np.quantile(resampled, [0.025, 0.975], method="nearest").tolist()


def verdict(
    name: str, entries: list[dict[str, Any]], *, lower_is_better: bool, complete: bool
) -> tuple[str | None, str]:
    """The winner, if its interval is clear of all the others, and a sentence that says so."""
    if not complete:
        return None, f"On {name}, trials are missing, so no winner is named."
    if not any(np.isfinite(entry["iqm"]) for entry in entries):
        return None, f"On {name}, too few policies have a score to compare."
    if len(entries) == 1:
        return (
            None,
            f"On {name}, {entries[0]['name']} has an interquartile mean of {entries[0]['iqm']:.5g}.",
        )
    if len(entries[0]["scores"]) < FEWEST_SEEDS:
        return None, f"On {name}, fewer than {FEWEST_SEEDS} seeds cannot show a winner."
    sign = -1 if lower_is_better else 1
    leader, *others = sorted(entries, key=lambda entry: -sign * entry["iqm"])
    floor = min(sign * end for end in leader["interval"]) - _ROUNDING * abs(leader["iqm"])
    close = [
        entry["name"] for entry in others if max(sign * end for end in entry["interval"]) >= floor
    ]
    if close:
        names = ", ".join([leader["name"], *close])
        return (
            None,
            f"On {name} there is no clear winner: the intervals of {names} overlap.",
        )
    return leader[
        "name"
    ], f"On {name}, {leader['name']} is best: its interval is clear of all the others."
