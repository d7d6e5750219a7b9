"""From a model and a horizon to its best policy, or to the worth of a given one.

Durations that are all whole multiples of one step need one exact pass. For any others the grid's step is
halved again and again. The error goes as its square, so the values V of the last two grids give

    R = V_fine + (V_fine - V_coarse) / 3

and the error is estimated from how much R still changes. Continuous actions are refined alongside.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.criterion import Criterion, Terms
from sojourn.core.errors import InputError, SolveError
from sojourn.core.units import time_in
from sojourn.exact.decisions import EPSILON
from sojourn.exact.solver import check_tolerance
from sojourn.exact.soundness import refuse_instant_loops
from sojourn.horizons.blur import unresolved
from sojourn.horizons.clock import Clock, coarsest_grid, common_step
from sojourn.horizons.links import Links
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.solution import HorizonSolution, Pass, extrapolated
from sojourn.horizons.stages import Stages
from sojourn.model.smdp import SMDP

TOLERANCE, _FAIR, _LOOSEST = 1e-6, 1e-4, 1e-2
_CHEAP_WORK, _FAIR_WORK, _MOST_WORK = 2e7, 2e9, 5e10
"""A pass is always made while it is cheap. Once the error is fair, it must take no more than fair work."""
_FEWEST_PASSES, _PASSES_FOR_ACTIONS = 4, 7
_MOST_ALIGNED_STEPS = 8192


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
    return _refined(model, criterion, horizon, tolerance, Stages.best)


def evaluate_for(
    schedule: Schedule, criterion: Criterion, horizon: float, tolerance: float | None, whole: SMDP
) -> HorizonSolution:
    """`whole` is the model with all its actions."""

    def follow(stages: Stages) -> tuple[Floats, Ints]:
        choices = schedule.choices(stages.clock)
        return stages.values(stages.costs, choices), choices

    found = _refined(schedule.model, criterion, horizon, tolerance, follow, schedule.start)
    return replace(found, model=whole, _given=schedule)


def _refined(
    model: SMDP,
    criterion: Criterion,
    horizon: float,
    tolerance: float | None,
    go_through: Callable[[Stages], tuple[Floats, Ints]],
    changes_at: Floats | None = None,
) -> HorizonSolution:
    check_tolerance(goal := TOLERANCE if tolerance is None else tolerance)
    refuse_instant_loops(model)
    stages = _first_stages(model, horizon, criterion.rate, changes_at)
    passes = [Pass(stages, *go_through(stages))]
    if stages.clock.is_exact and not model.boxes:
        rounding = EPSILON * stages.clock.steps * (8 + np.diff(stages.model.rows.first).max())
        return _solution(model, criterion, passes, rounding * np.abs(passes[0].values).max(), [])

    error, scale, count, estimates = np.inf, 0.0, 1, list[Floats]()
    while (stages := _finer(model, passes[-1], count)).fits:
        if count >= _FEWEST_PASSES and stages.work > _CHEAP_WORK:
            is_fair = tolerance is None and error <= _FAIR * scale
            if error <= goal * scale or stages.work > (_FAIR_WORK if is_fair else _MOST_WORK):
                break
        passes, count = [passes[-1], Pass(stages, *go_through(stages))], count + 1
        estimates = [*estimates[-2:], extrapolated([each.values for each in passes])]
        if len(estimates) == 3:
            scale = np.abs(estimates[-1]).max()
            earlier, latest = np.abs(np.diff(estimates, axis=0)).max(axis=1)
            error = max(2 * latest, earlier / 2, 1e-10 * scale) + unresolved(passes[-1])
        if model.boxes and count >= _PASSES_FOR_ACTIONS and error <= (tolerance or _FAIR) * scale:
            break
    if count < _FEWEST_PASSES:
        raise stages.refusal()
    return _solution(model, criterion, passes, error, _notes(model, error, scale, tolerance))


def _first_stages(model: SMDP, horizon: float, rate: float, changes_at: Floats | None) -> Stages:
    links = Links.of(model, horizon)
    delays = links.delays(horizon)
    if links.fixed.all() and not model.boxes and (step := common_step(delays, horizon)):
        exact = Stages(links, Clock.exact(horizon, step), rate)
        are_whole = (delays % 1 == 0).all()
        if exact.fits and (are_whole or exact.work <= _MOST_WORK):
            return exact
        if are_whole:
            raise exact.refusal()
    if changes_at is not None:  # a given policy's values jump where its action changes
        changes = np.unique(changes_at[(changes_at > 0) & (changes_at < horizon)])
        delays = np.append(delays, changes)
    most_steps = 1 if model.boxes else _MOST_ALIGNED_STEPS  # refined actions fall on no grid
    while True:
        clock = coarsest_grid(delays, horizon, most_steps)
        last = Stages(links, clock.halved().halved().halved(), rate)
        if last.fits and last.work <= _MOST_WORK / 4:
            return Stages(links, clock, rate)
        if most_steps == 1:
            if last.fits:
                return Stages(links, clock, rate)
            raise last.refusal()
        most_steps = max(min(most_steps, clock.steps) // 2, 1)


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


def _notes(model: SMDP, error: float, scale: float, tolerance: float | None) -> list[str]:
    if not error <= (tolerance or _LOOSEST) * scale:
        raise SolveError(
            f"{model.source}: on the finest grid of time that is practical, the error is still about "
            f"{error:.3g}, of values up to {scale:.3g}. Round the fixed durations and the horizon to "
            "multiples of one step, which is exact, or raise the tolerance."
        )
    if not model.boxes:
        return []
    return ["The error estimate holds if a grid of each state's actions came near its best one."]


def _solution(
    model: SMDP, criterion: Criterion, passes: list[Pass], error: float, notes: list[str]
) -> HorizonSolution:
    clock = passes[-1].stages.clock
    method = "backward induction" + ("" if clock.is_exact else " on a grid of time")
    if not np.isfinite(passes[-1].values).all():
        raise SolveError(f"{model.source}: the costs overflow. Use larger units.")
    return HorizonSolution(
        model, criterion, float(error), (*model.notes, *notes), method, clock.steps, passes
    )
