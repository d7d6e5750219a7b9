"""The durations of one pool's stays beyond τ, the last time at which enough of them are at risk.

Each common way of ending is a competing risk with its own Weibull hazard. With d ends at times t, and
stays observed from c to u, the shape k and the rate λ of H(t) = λ tᵏ have the posterior

    p(k) ∝ prior(k) kᵈ Π tᵏ⁻¹ / Eₖ^(d + ½),    λ | k ~ Gamma(d + ½, Eₖ),    Eₖ = Σ (uᵏ - cᵏ)

c is 0, or the first quartile or median of the ends if those before it follow another law, as early
failures do. No law need hold beyond the data, so each draw has a normal bend ε: its hazard at τ is
multiplied by exp(ε / 2), and its shape after that is k exp(ε). That spans lognormal to Gompertz tails.
A falling hazard dies away with the weak units, so k below 1 becomes √k, and in one such draw in five
wear sets in.

Where first stays began before the log, the fleet was already running. Its mean stay is then near the
total time over the number of ends (Little's law), and the draws are weighted by how well they agree.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax, xlogy

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.model.durations import Durations

RANKS = 200
"""How many draws of a tail are kept, ranked by mean. As a rank, it selects the central estimate."""
_BEND = 0.4
_SHAPES = np.exp(np.arange(-12, 31) / 10)
_SHAPE_PRIOR = softmax(-(((np.log(_SHAPES) - 0.3) / 0.7) ** 2) / 2) + (_SHAPES == 1)
"""Half of the prior is on a constant hazard."""
_WEAR_SETS_IN, _SHAPES_OF_WEAR = 0.2, (2.0, 6.0)
_ANOTHER_LAW = 3.0
"""The gain in log-likelihood that two more parameters reach by chance one time in twenty."""
_APART = 1 + 1e-6
_STEPS = 1 + np.r_[0, np.geomspace(1e-3, 1e3, 96)]
"""The time grid of a tail, in multiples of τ."""
_MOST_CAUSES, _ENDS_FOR_A_CAUSE, _ENDS_FOR_A_CUT = 3, 3, 30
_DRIFT = 0.08
"""How far, as a logarithm, a fleet that is not quite steady may miss Little's law."""
_FREEDOM = 8


@dataclass(frozen=True)
class Tail:
    start: float
    """τ."""
    causes: list[Ints]
    """For each cause, the stand-ins: the stays whose targets and costs it takes."""
    chances: Floats
    """The probability of ending by each cause in each step, averaged over the central draws."""
    ranked: Floats
    """The probability and mean discounted time of each cause, by draw.

    There are `RANKS` draws from the shortest to the longest, and then the central estimate.
    """

    @property
    def times(self) -> Floats:
        return self.start * _step_midpoints()

    @property
    def step_ends(self) -> Floats:
        return self.start * _STEPS[1:]


@dataclass(frozen=True)
class Turnover:
    """In a fleet that has long been running, a stay's mean is the total time over the `ends`."""

    time: float
    ends: int
    mean_so_far: float
    """The mean of the stays as cut off at τ."""
    share: float
    """The share of the stays that go past τ."""


def fitted_tail(
    duration: Floats,
    target: Ints,
    whole: Bools,
    start: float,
    rate: float,
    turnover: Turnover | None,
) -> Tail:
    """`target` is negative where a stay is unfinished. Only `whole` stays have a known start."""
    rng = np.random.default_rng(0)  # the estimate must not depend on the user's seed
    ended = np.flatnonzero((target >= 0) & whole & (duration > 0))
    causes: list[Ints] = [ended] if turnover else _causes(ended, target)
    draws = 10 * (RANKS if turnover else min(RANKS, len(duration)))
    bend = np.exp(_BEND * rng.standard_normal(draws))
    spans = [_span(duration[ends] / start, duration[whole] / start) for ends in causes]
    hazards = [_hazards(span, bend, rng) * np.sqrt(bend)[:, None] for span in spans]
    chances = _competing_risks(np.stack(hazards, axis=1))

    times = start * _step_midpoints()
    means = chances.sum(axis=1) @ times
    weight = np.ones(draws) if turnover is None else _agreement(means - start, turnover)
    order = means.argsort()
    below = np.cumsum(weight[order]) / weight.sum()

    def at(shares: Floats) -> Floats:
        return chances[order[below.searchsorted(shares)]]

    central = at(np.linspace(0.4, 0.6, RANKS)).mean(axis=0)
    drawn = np.concatenate([at((np.arange(RANKS) + 0.5) / RANKS), [central]])
    discounted = Durations.fixed(times).discount(rate)[1]
    chance = drawn.sum(axis=2)
    causes = [ends[len(ends) - len(span.ends) :] for ends, span in zip(causes, spans, strict=True)]
    if turnover and (old := (target >= 0) & (~whole | (duration > start))).any():
        causes = [np.flatnonzero(old)]
    elif not len(causes[0]):
        causes = [np.flatnonzero(target >= 0) if (target >= 0).any() else np.arange(len(target))]
    return Tail(start, causes, central, np.stack([chance, drawn @ discounted / chance], axis=1))


def lives_left(ages: Floats, time: Floats, failures: Ints, start: float) -> Floats:
    """The mean residual life at the age `start`, from the time run and the failures at some ages.

    There are `RANKS` draws from the shortest to the longest, and then their median.
    """
    rng, ages = np.random.default_rng(0), ages / start
    exposure = _SHAPES * (ages ** (_SHAPES[:, None] - 1) @ time) / start
    bend = np.exp(_BEND * rng.standard_normal(10 * RANKS))
    hazards = _hazards(_Span(np.repeat(ages, failures), exposure), bend, rng)
    lives = _competing_risks(hazards[:, None])[:, 0] @ (_step_midpoints() - 1) * start
    return np.quantile(lives, np.append((np.arange(RANKS) + 0.5) / RANKS, 0.5))


def _step_midpoints() -> Floats:
    return (_STEPS[1:] + _STEPS[:-1]) / 2


def _causes(ends: Ints, target: Ints) -> list[Ints]:
    """The ends that led to each common target, and then the rest together."""
    targets, counts = np.unique(target[ends], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CAUSES]
    common = targets[commonest[counts[commonest] >= _ENDS_FOR_A_CAUSE]]
    causes = [ends[target[ends] == each] for each in common]
    rest = ends[~np.isin(target[ends], common)]
    return [*causes, rest] if len(rest) or not causes else causes


class _Span(NamedTuple):
    """What the log shows of one cause over some span of time, in units of τ."""

    ends: Floats
    exposure: Floats
    """Eₖ, for each shape k."""

    def log_likelihood(self, extra: float = 0.0) -> Floats:
        """For each shape, the log-likelihood at the best rate for `extra` more ends."""
        count, logs = len(self.ends), np.log(self.ends).sum()
        rate = (count + extra) / self.exposure
        return count * (np.log(_SHAPES) - 1) + (_SHAPES - 1) * logs + xlogy(count + extra, rate)


def _span(ends: Floats, durations: Floats) -> _Span:
    """The longest span up to the end that follows one law. `ends` are sorted."""

    def between(low: float, high: float) -> _Span:
        watched = np.minimum(durations[durations > low], high)
        exposure = np.array([(watched**k - low**k).sum() for k in _SHAPES])
        return _Span(ends[(ends > low) & (ends <= high)], exposure)

    low, span = 0.0, between(0, np.inf)
    for cut in np.quantile(ends, [0.25, 0.5]) if len(ends) >= _ENDS_FOR_A_CUT else ():
        if not (low * _APART < cut < ends[-1] / _APART):
            break
        early, late = between(low, cut), between(cut, np.inf)
        apart = early.log_likelihood().max() + late.log_likelihood().max()
        if apart - span.log_likelihood().max() < _ANOTHER_LAW:
            break
        low, span = cut, late
    return span


def _hazards(span: _Span, bend: Floats, rng: np.random.Generator) -> Floats:
    """By draw, one cause's hazard summed over each step."""
    extra = 0.5 if len(span.ends) else 1.0
    log_likelihood, count, exposure = (
        span.log_likelihood(extra),
        len(span.ends) + extra,
        span.exposure,
    )
    drawn = rng.choice(len(_SHAPES), len(bend), p=softmax(log_likelihood + np.log(_SHAPE_PRIOR)))
    at_start = _SHAPES[drawn] * rng.gamma(count, 1 / exposure[drawn])
    seen = _SHAPES[drawn]
    shape = np.maximum(seen, np.sqrt(seen)) * bend
    sets_in = (seen < 1) & (rng.random(len(bend)) < _WEAR_SETS_IN)
    shape = np.where(sets_in, rng.uniform(*_SHAPES_OF_WEAR, len(bend)), shape)
    shape = np.minimum(shape, _SHAPES[-1])[:, None]
    return at_start[:, None] / shape * np.diff(_STEPS**shape)


def _competing_risks(hazards: Floats) -> Floats:
    """The probability of ending, by draw, cause and step. All that is left ends in the last step."""
    total = hazards.sum(axis=1, keepdims=True)
    surviving = np.exp(-np.cumsum(total, axis=2))
    surviving[..., -1] = 0
    return -np.diff(surviving, prepend=1.0) * hazards / total


def _agreement(rest: Floats, turnover: Turnover) -> Floats:
    """The likelihood of each mean time beyond τ, by Little's law with a Student error."""
    mean = turnover.mean_so_far + turnover.share * rest
    miss = np.log(mean * turnover.ends / turnover.time)
    variance = 1 / turnover.ends + _DRIFT**2
    return (1 + miss**2 / (_FREEDOM * variance)) ** -((_FREEDOM + 1) / 2)
