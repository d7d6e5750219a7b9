"""`solve` and `evaluate`."""

from functools import partial
from typing import Any

import numpy as np

from sojourn.criterion import Criterion
from sojourn.errors import InputError, SolveError
from sojourn.exact.decisions import Decisions, EndlessGain
from sojourn.exact.optimise import meets, optimise
from sojourn.exact.posing import note_on_waiting, resting_rows, well_posed
from sojourn.exact.solution import Solution
from sojourn.labels import label
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP

TOLERANCE = 1e-8


def solve(
    model: SMDP | Dynamics,
    *,
    discount_rate: float | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """The best policy, with a bound on the error of its gains or values.

    The criterion is the long-run average per unit time, unless a discount is given. With
    `terminal` states and no discount it is the total until one is reached. Raises SolveError
    if the bound exceeds `tolerance` times the largest gain or value.
    """
    return solve_posed(
        *checked_model(model).posed(discount_rate, discount_factor, terminal), tolerance
    )


def evaluate(
    model: SMDP,
    policy: Any,
    *,
    discount_rate: float | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """The exact worth of a policy, in any form that `following` takes."""
    from sojourn.model.policies import following

    model, criterion = checked_model(model).posed(discount_rate, discount_factor, terminal)
    return solve_posed(following(model, policy), criterion, tolerance)


def solve_posed(model: SMDP, criterion: Criterion, tolerance: float = TOLERANCE) -> Solution:
    """`solve`, for the result of `SMDP.posed`."""
    if not 0 < tolerance < 1:
        raise InputError(f"The tolerance is {tolerance}; it must lie between 0 and 1.")
    d, notes = well_posed(model, Decisions.of_model(model, criterion)), list(model.notes)
    actions, row_action = model.actions, model.row_action
    try:
        with np.errstate(all="ignore"):  # an overflow on the way shows in the bound
            if model.boxes:
                from sojourn.exact import continuous

                check = partial(well_posed, model)
                best, d, actions = continuous.optimise_continuous(model, d, tolerance, check)
                row_action = np.arange(len(actions))
                notes.append(continuous.ASSUMPTION)
            else:
                best = optimise(d, tolerance)
    except EndlessGain as loop:
        raise InputError(
            f"{model.source}: the total {model.objective} is unbounded, because a loop through "
            f"state {label(model.states[loop.state])!r} improves it at every turn. "
            "Give a discount, or correct that loop."
        ) from None
    x, bound = best.iterate, float(best.error_bound)
    if not meets(d, best, tolerance):
        raise SolveError(
            f"{model.source}: the error could only be bounded by {bound:.3g}, on an answer of size "
            f"{best.scale:.3g}, which misses the tolerance {tolerance:g}. Remove events too rare "
            "to matter, give a small discount such as the rate 1e-9, or raise the tolerance."
        )
    notes += note_on_waiting(model, d, x.values, bound)
    policy = resting_rows(d, x.policy)
    return Solution(model, criterion, bound, tuple(notes), d, x, policy, actions, row_action)


def checked_model(model: Any) -> SMDP:
    if isinstance(model, Dynamics):
        return model.listed()
    if not isinstance(model, SMDP):
        raise InputError(
            f"{model!r:.80} is not an SMDP. Build one with SMDP.read, SMDP.from_arrays or "
            "SMDP.from_function, or take a built-in one from sojourn.load. "
            "A Grid gives one as grid.model(goal)."
        )
    return model
