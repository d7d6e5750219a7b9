"""A comparison's statistics and verdicts, from its trials' outcomes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sojourn.comparison.outcomes import Curve, Outcome
from sojourn.comparison.statistics import FEWEST_SEEDS, interval, iqm
from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.core.storage import plain
from sojourn.results.comparison import Difference, Entry, ProblemResult, Spread

_ROUNDING = 1e-7

Seeds = dict[int, Outcome]
"""One entry's finished trials."""


class Contest(NamedTuple):
    """All the entries on one problem."""

    name: str
    entries: dict[str, Seeds]
    complete: bool
    axis: str
    """The unit of the budget: steps or episodes."""
    threshold: float | None
    baseline: str


def judge(contest: Contest) -> ProblemResult:
    name = contest.name
    done = [each for seeds in contest.entries.values() for each in seeds.values()]
    if len({each.manifest.episodic for each in done}) > 1:
        raise InputError(
            f"On {name}, an episode ended in some trials, while the others took the environment to "
            'run for ever, so their scores cannot be compared. Set metadata = {"episodic": True} in '
            "its class, or for the long-run average give a discount_rate of 0."
        )
    first, optima = done[0] if done else None, [each.optimum for each in done]
    lower = bool(first and first.manifest.lower_is_better)
    on_a_map = bool(first and first.manifest.map)
    entries = [_entry(key, list(seeds.values()), contest) for key, seeds in contest.entries.items()]
    if unsteady := sum(entry.unsteady for entry in entries):
        winner = None
        sentence = f"On {name}, {unsteady} of the scores are not steady, so no winner is named."
    elif not contest.complete:
        winner, sentence = None, f"On {name}, trials are missing, so no winner is named."
    else:
        scores = {key: _scores(seeds) for key, seeds in contest.entries.items()}
        winner, sentence = verdict(name, scores, lower_is_better=lower, positive=on_a_map)
    return ProblemResult(
        name=name,
        measure=first.result.judged_by(first.manifest) if first else "score",
        lower_is_better=lower,
        optimum=float(iqm(np.array(optima))) if optima and None not in optima else None,
        curve_x=contest.axis,
        logarithmic=on_a_map,
        threshold=contest.threshold,
        entries=entries,
        differences=[] if unsteady else _differences(contest),
        winner=winner,
        verdict=sentence,
    )


def verdict(
    name: str, scores: dict[str, Floats], *, lower_is_better: bool, positive: bool = False
) -> tuple[str | None, str]:
    """The winner, if its interval is clear of all the others, and a sentence that says so."""
    means = {entry: float(iqm(values)) for entry, values in scores.items()}
    sign = -1 if lower_is_better else 1
    leader, *others = sorted(means, key=lambda entry: -sign * means[entry])
    if not np.isfinite(means[leader]):
        return None, f"On {name}, too few policies have a score to compare."
    if not others:
        return None, f"On {name}, {leader} has an interquartile mean of {means[leader]:.5g}."
    if len(scores[leader]) < FEWEST_SEEDS:
        return None, f"On {name}, fewer than {FEWEST_SEEDS} seeds cannot show a winner."
    ends = {
        entry: sign * np.array(interval(values, positive=positive))
        for entry, values in scores.items()
    }
    floor = ends[leader].min() - _ROUNDING * abs(means[leader])
    if close := [entry for entry in others if ends[entry].max() >= floor]:
        names = ", ".join([leader, *close])
        return None, f"On {name} there is no clear winner: the intervals of {names} overlap."
    return leader, f"On {name}, {leader} is best: its interval is clear of all the others."


def spread(values: Sequence[float] | Floats, *, positive: bool = False) -> Spread:
    numbers = np.array(values, float)
    ends = interval(numbers, positive=positive)
    with np.errstate(invalid="ignore"):
        middle = float(iqm(numbers)) if len(numbers) else None
    return Spread(
        iqm=plain(middle),
        interval=None if ends is None else plain(ends.tolist()),
        values=plain(numbers.tolist()),
    )


def _scores(seeds: Seeds) -> Floats:
    return np.array([each.score for each in seeds.values()])


def _entry(name: str, seeds: list[Outcome], contest: Contest) -> Entry:
    counts_steps = any(each.manifest.map for each in seeds)
    scores = spread([each.score for each in seeds], positive=counts_steps)
    unsteady = sum(not each.result.steady for each in seeds)
    curves = [each.curve for each in seeds if each.curve]
    curves = curves if len(curves) == len(seeds) else []
    bands = _bands(curves, positive=counts_steps) if curves else []
    to_threshold = None
    if seeds and contest.threshold is not None:
        to_threshold = spread([steps_to(each, contest.threshold) for each in seeds], positive=True)
    return Entry(
        name=name,
        iqm=scores.iqm,
        interval=None if unsteady else scores.interval,
        scores=scores.values,
        unsteady=unsteady,
        steps=float(np.mean([each.result.steps for each in seeds] or 0)),
        options=sorted({each.result.options for each in seeds if each.result.options}),
        curve_y=curves[0].shows if bands else None,
        curve=bands,
        auc=spread([curve.mean_height for curve in curves], positive=counts_steps)
        if curves
        else None,
        steps_to_threshold=to_threshold,
    )


def steps_to(outcome: Outcome, threshold: float) -> float:
    if outcome.curve is None:
        return np.inf
    manifest = outcome.manifest
    return outcome.curve.steps_to(
        threshold, manifest.changes_after, lower_is_better=manifest.lower_is_better
    )


def _bands(curves: list[Curve], *, positive: bool) -> list[list[float]]:
    """At the places where every seed's curve has a height."""
    heights = np.transpose([curve.heights for curve in curves])
    if not (known := np.isfinite(heights).all(axis=1)).any():
        return []
    values = heights[known]
    ends = interval(values, positive=positive)
    low, high = values.T[[0, 0]] if ends is None else ends
    return np.transpose([curves[0].places[known], iqm(values), low, high]).tolist()


def _differences(contest: Contest) -> list[Difference]:
    """Seeds are shared, and with them a map's goal and the episodes of the score, so noise cancels."""
    baseline, found = contest.entries[contest.baseline], []
    for name, seeds in contest.entries.items():
        pairs = [(seeds[seed], baseline[seed]) for seed in seeds if seed in baseline]
        if name == contest.baseline or not pairs:
            continue
        areas = [
            _less(one.curve.mean_height, other.curve.mean_height)
            for one, other in pairs
            if one.curve and other.curve and one.curve.shows == other.curve.shows
        ]
        gaps = np.array([_less(one.score, other.score) for one, other in pairs])
        gains = -gaps if pairs[0][0].manifest.lower_is_better else gaps
        found.append(
            Difference(
                name=name,
                baseline=contest.baseline,
                score=spread(gaps),
                auc=spread(areas) if len(areas) == len(pairs) else None,
                better=int((gains > 0).sum()),
                worse=int((gains < 0).sum()),
            )
        )
    return found


def _less(one: float, other: float) -> float:
    """Two policies that never end are equally bad, and rounding is no difference."""
    return 0.0 if math.isclose(one, other, rel_tol=1e-12) else one - other
