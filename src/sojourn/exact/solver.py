"""The exact solver's entry: from a model and a criterion to a certified Solution."""

from functools import partial

import numpy as np

from sojourn.core.activity import interruptibly
from sojourn.core.criterion import NO_TERMS, Criterion, Terms
from sojourn.core.errors import InputError, SolveError
from sojourn.core.labels import label
from sojourn.exact.decisions import Decisions, EndlessGain, Iterate
from sojourn.exact.optimise import meets, optimise
from sojourn.exact.solution import Solution
from sojourn.exact.soundness import (
    comes_to_rest,
    note_on_traps,
    note_on_waiting,
    resting_rows,
    well_posed,
)
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP

TOLERANCE = 1e-8
_MANY_STATES = 20_000


def solve_model(model: SMDP, terms: Terms = NO_TERMS, tolerance: float = TOLERANCE) -> Solution:
    return solve_posed(*pose_model(model, terms), tolerance)


def pose_model(model: SMDP, terms: Terms) -> tuple[SMDP, Criterion]:
    """As `SMDP.posed`, but a factor of 1 gives the total if the model comes to rest for free."""
    model, criterion = model.posed(terms)
    if terms.discount_factor != 1 or criterion.name != "average":
        return model, criterion
    d = Decisions.of_model(model, total := Criterion("total"))
    with np.errstate(all="ignore"):
        if model.boxes:
            from sojourn.exact.continuous import ContinuousSolver

            d = ContinuousSolver(model, d, TOLERANCE).d
        return model, total if comes_to_rest(d, model.start) else criterion


def solve_posed(
    model: SMDP,
    criterion: Criterion,
    tolerance: float = TOLERANCE,
    *,
    may_be_infinite: bool = False,
) -> Solution:
    """The best policy of a model that has been posed. Raises SolveError if it cannot be certified."""
    check_tolerance(tolerance)
    work = partial(_solved, model, criterion, tolerance, may_be_infinite)
    # A model's own function, which continuous actions call on, stays in the user's thread.
    return work() if model.boxes or len(model.states) < _MANY_STATES else interruptibly(work)


def _solved(model: SMDP, criterion: Criterion, tolerance: float, may_be_infinite: bool) -> Solution:
    actions, row_action, notes = model.actions, model.row_action, list(model.notes)
    try:
        with np.errstate(all="ignore"):  # an overflow on the way shows in the bound
            d = Decisions.of_model(model, criterion)
            if model.boxes:
                from sojourn.exact.continuous import ContinuousSolver

                solver = ContinuousSolver(model, d, tolerance)
                best = solver.solve()
                d, infinite, actions = solver.d, solver.infinite, solver.actions
                row_action, notes = np.arange(len(actions)), notes + solver.notes
            else:
                d, infinite = well_posed(model, d, may_be_infinite=may_be_infinite)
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
            f"{model.source}: the error could only be bounded by {bound:.3g}, which misses the "
            f"relative tolerance {tolerance:g}. Remove events too rare to matter, merge states that "
            "are alike, give a small discount such as the rate 1e-9, or raise the tolerance."
        )
    _clear_false_signs(d, x)
    notes += note_on_waiting(model, d, x.values, bound) + note_on_traps(model, infinite)
    policy = np.where(infinite, d.first_row[:-1], resting_rows(d, x.policy))
    return Solution(
        model,
        criterion,
        bound,
        tuple(notes),
        best.method,
        best.iterations,
        d,
        x,
        policy,
        actions,
        row_action,
        infinite,
    )


def check_tolerance(tolerance: float) -> None:
    if not 0 < tolerance < 1:
        raise InputError(f"The tolerance is {tolerance}; it must lie between 0 and 1.")


def _clear_false_signs(d: Decisions, x: Iterate) -> None:
    """Rounding can put an answer of nearly 0 on a side of it where no cost lies."""
    answer = x.answer(d)
    low, high = -np.inf if d.cost.min() < 0 else 0, np.inf if d.cost.max() > 0 else 0
    np.clip(answer, low, high, out=answer)


def checked_model(model: object) -> SMDP:
    if isinstance(model, Dynamics):
        return model.listed()
    if not isinstance(model, SMDP):
        raise InputError(
            f"{model!r:.80} is not an SMDP. Build one with SMDP.read, SMDP.from_arrays or "
            "SMDP.from_function, or take a built-in one from sojourn.load. "
            "A Grid gives one as grid.model(goal)."
        )
    return model
