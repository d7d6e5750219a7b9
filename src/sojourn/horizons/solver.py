"""From a model and a horizon to its best policy, or to the worth of a given one.

Durations that are all whole multiples of one step need one exact pass. For any others the grid's step is
halved again and again. The error goes as its square, so the values V of the last two grids give

    R = V_fine + (V_fine - V_coarse) / 3

and the error is estimated from how much R still changes. Continuous actions are refined alongside.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Criterion, Terms
from sojourn.core.errors import InputError, SolveError
from sojourn.core.units import time_in
from sojourn.exact.decisions import EPSILON
from sojourn.exact.solver import check_tolerance
from sojourn.exact.soundness import refuse_instant_loops
from sojourn.horizons.blur import unresolved
from sojourn.horizons.clock import MAX_STEPS, Clock, coarsest_grid, common_step
from sojourn.horizons.links import Links
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.solution import HorizonSolution, extrapolated
from sojourn.horizons.stages import Pass, Stages
from sojourn.model.smdp import SMDP

TOLERANCE, _FAIR, _LOOSEST = 1e-6, 1e-4, 1e-2
_CHEAP_WORK, _FAIR_WORK, _MOST_WORK = 2e7, 2e9, 5e10
"""A pass is always made while it is cheap. Once the error is fair, it must take no more than fair work."""
_FEWEST_PASSES, _PASSES_FOR_ACTIONS = 4, 7


def pose_horizon(model: SMDP, terms: Terms, horizon: float | str) -> tuple[SMDP, Criterion, float]:
    """As `SMDP.posed`, with the horizon in the model's unit of time."""
    if model.only_rate is not None:
        raise InputError(
            "Compiled options have lost the laws of their times, which a horizon needs."
        )
    model, criterion = model.posed(terms)
    time = time_in(horizon, model.time_unit, "The horizon")
    return model, criterion if criterion.rate else Criterion("total"), time


def solve_for(
    model: SMDP, criterion: Criterion, horizon: float, tolerance: float | None
) -> HorizonSolution:
    """Without a `tolerance`, it settles for a larger error where `TOLERANCE` would take long."""
    if not all(box.bounded for box in model.boxes.values()):
        raise InputError(f"{model.source}: with a horizon, continuous actions need finite ends.")
    return _solved(model, criterion, horizon, tolerance, None)


def evaluate_for(
    schedule: Schedule, criterion: Criterion, horizon: float, tolerance: float | None, whole: SMDP
) -> HorizonSolution:
    """`whole` is the model with all its actions."""
    found = _solved(schedule.model, criterion, horizon, tolerance, schedule)
    return replace(found, model=whole, _given=schedule)


class _Found(NamedTuple):
    passes: list[Pass]
    error: float

    @property
    def scale(self) -> float:
        return float(np.abs(self.passes[-1].values).max())

    def is_within(self, share: float) -> bool:
        return self.error <= share * self.scale


def _solved(
    model: SMDP,
    criterion: Criterion,
    horizon: float,
    tolerance: float | None,
    given: Schedule | None,
) -> HorizonSolution:
    check_tolerance(TOLERANCE if tolerance is None else tolerance)
    refuse_instant_loops(model)
    links, rate = Links.of(model, horizon), criterion.rate
    if (exact := _in_whole_steps(links, horizon, rate)) and not model.boxes:
        only = exact.following(given) if given else exact.best()
        roundings = exact.clock.steps * (8 + np.diff(links.model.rows.first).max())
        return _solution(
            model, criterion, _Found([only], EPSILON * roundings * np.abs(only.values).max())
        )
    quick = exact or _first_grid(links, horizon, rate, given, _FAIR_WORK)
    found = _refined(model, quick, tolerance, given)
    if not (exact or found.is_within(tolerance or _FAIR)):
        aligned = _first_grid(links, horizon, rate, given, _MOST_WORK)
        if aligned.clock != quick.clock:
            found = min(
                found, _refined(model, aligned, tolerance, given), key=lambda each: each.error
            )
    if not found.is_within(tolerance or _LOOSEST):
        raise SolveError(
            f"{model.source}: on the finest grid of time that is practical, the error is still about "
            f"{found.error:.3g}, of values up to {found.scale:.3g}. Round the fixed durations and the "
            "horizon to multiples of one step, or raise the tolerance."
        )
    return _solution(model, criterion, found)


def _in_whole_steps(links: Links, horizon: float, rate: float) -> Stages | None:
    delays = links.delays(horizon)
    if links.set_by_a_box.any() or not (
        links.fixed.all() and (step := common_step(delays, horizon))
    ):
        return None
    exact, are_whole = Stages(links, Clock.exact(horizon, step), rate), (delays % 1 == 0).all()
    if are_whole and not exact.fits:
        raise exact.refusal()
    return exact if exact.fits and (are_whole or exact.work <= _MOST_WORK) else None


def _first_grid(
    links: Links, horizon: float, rate: float, given: Schedule | None, most_work: float
) -> Stages:
    """As many fixed times fall on it as can, if the last of the fewest passes is to take this much work."""
    times = links.delays(horizon)
    if given:  # its values jump where its action changes
        times = np.union1d(times, given.start[(given.start > 0) & (given.start < horizon)])
    most_steps = MAX_STEPS // 8
    if links.model.boxes:  # they take three passes more
        most_work /= 64
    while True:
        clock = coarsest_grid(times, horizon, most_steps)
        last = Stages(links, clock.halved().halved().halved(), rate)
        if last.fits and (last.work <= most_work or most_steps == 1):
            return Stages(links, clock, rate)
        if most_steps == 1:
            raise last.refusal()
        most_steps = min(most_steps, clock.steps) // 2


def _refined(
    model: SMDP, stages: Stages, tolerance: float | None, given: Schedule | None
) -> _Found:
    passes, estimates, errors = list[Pass](), list[Floats](), list[float]()
    while True:
        passes = [*passes[-1:], stages.following(given) if given else stages.best()]
        estimates.append(extrapolated([each.values for each in passes]))
        stages = _finer(model, passes[-1], len(estimates))
        if len(estimates) < _FEWEST_PASSES and stages.fits:
            continue
        earlier, latest = np.abs(np.diff(estimates[-3:], axis=0)).max(axis=1)
        found = _Found(passes, max(2 * latest, earlier / 2, 1e-10 * np.abs(estimates[-1]).max()))
        if not _is_worth_it(stages, found, errors, tolerance, model):  # the rest takes passes
            found = found._replace(error=found.error + unresolved(passes[-1], given))
            if not _is_worth_it(stages, found, errors, tolerance, model):
                return found
        errors.append(found.error)


def _is_worth_it(
    finer: Stages, found: _Found, errors: list[float], tolerance: float | None, model: SMDP
) -> bool:
    """`errors` are those of the passes before."""
    if not finer.fits or finer.work > _MOST_WORK:
        return False
    is_fair = found.is_within(tolerance or _FAIR)
    if model.boxes and len(errors) + _FEWEST_PASSES >= _PASSES_FOR_ACTIONS and is_fair:
        return False
    if finer.work <= _CHEAP_WORK or (
        model.boxes and len(errors) + _FEWEST_PASSES < _PASSES_FOR_ACTIONS
    ):
        return True
    if finer.work <= _FAIR_WORK:
        return not found.is_within(tolerance or TOLERANCE)
    is_stuck = len(errors) > 1 and 0.9 * errors[-2] < found.error < 1.1 * errors[-2]
    return not (is_fair or is_stuck)


def _finer(model: SMDP, last: Pass, count: int) -> Stages:
    links, clock = last.stages.links, last.stages.clock
    if model.boxes:
        links = Links.of(model.offering(_offers(model, last, count)), clock.horizon)
    return Stages(links, clock.halved(), last.stages.rate)


def _offers(model: SMDP, last: Pass, count: int) -> dict[int, list[Hashable]]:
    """For each box: its scan, the actions that were chosen, and some closer to those than before."""
    offers, tried = {}, last.stages.model
    for state, box in model.boxes.items():
        scan = range(model.first_row[state], model.first_row[state + 1])
        places = np.unique(last.choices[last.stages.clock.first_stage :, state]).tolist()
        chosen = [tried.action_of(tried.first_row[state] + place) for place in places]
        spacing = (box.high - box.low) / np.maximum(np.array(box.scan_shape) - 1, 1) / 2**count
        shifts = np.vstack([np.diag(spacing), -np.diag(spacing)])
        near = [box.action(np.array(each, float) + shift) for each in chosen for shift in shifts]
        offers[state] = list(dict.fromkeys([*map(model.action_of, scan), *chosen, *near]))
    return offers


def _solution(model: SMDP, criterion: Criterion, found: _Found) -> HorizonSolution:
    clock, notes = found.passes[-1].stages.clock, model.notes
    method = "backward induction" + ("" if clock.is_exact else " on a grid of time")
    if not np.isfinite(found.scale):
        raise SolveError(f"{model.source}: the costs overflow. Use larger units.")
    if model.boxes:
        notes += (
            "The error estimate holds if a grid of each state's actions came near its best one.",
        )
    return HorizonSolution(
        model, criterion, float(found.error), notes, method, clock.steps, found.passes
    )
