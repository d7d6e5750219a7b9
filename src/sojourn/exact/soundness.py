"""Checks that a criterion has an answer on a model, and settles where the process ends."""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, owners
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.exact.decisions import STOP, Decisions
from sojourn.exact.graph import (
    end_components,
    leading_to,
    surely_ending,
    toward_the_end,
    toward_time,
)
from sojourn.exact.optimise import optimise
from sojourn.model.smdp import SMDP


class Posed(NamedTuple):
    decisions: Decisions
    """Changed so that no optimal policy leads to a state whose total is infinite."""
    infinite: Bools
    """The states whose total is infinite, because every policy risks paying for ever."""


def names_of(model: SMDP, states: Ints) -> str:
    distinct = np.unique(states)
    shown = ", ".join(repr(label(model.states[i])) for i in distinct[:5])
    return shown + (f" and {len(distinct) - 5:,} more" if len(distinct) > 5 else "")


def well_posed(model: SMDP, d: Decisions, *, may_be_infinite: bool = False) -> Posed:
    """Refuse a model without an answer, and settle where a total may stop.

    A state that cannot surely end may stop if it lies on a loop of cost 0, which is called resting.
    A trap is a set of states that can neither surely end nor rest. One that cannot be avoided is
    taken for a mistake in the model, unless the answer `may_be_infinite`.
    """
    if not np.isfinite([d.cost.sum(), d.time.sum()]).all():
        raise InputError(f"{model.source}: the costs or durations overflow. Use larger units.")
    infinite = np.zeros(d.n_states, bool)
    if not d.total:
        _refuse_instant_loops(model, d)
        return Posed(d, infinite)
    if (can_end := toward_the_end(d)[1]).all():
        return Posed(d, infinite)
    d = _resting_outside(d, can_end)
    if toward_the_end(d)[1].all():
        return Posed(d, infinite)
    d = _resting_outside(d, surely_ending(d))
    if (infinite := ~surely_ending(d)).any():
        _refuse_traps_without_answer(model, d, infinite, may_be_infinite)
        d = _avoiding(d, infinite)
    return Posed(d, infinite)


def comes_to_rest(d: Decisions, start: tuple[int, ...]) -> bool:
    """Whether the process can surely come to rest for free, and every state has a total."""
    d = _resting_outside(d, d.may_stop)
    if not (sure := surely_ending(d))[list(start)].all():
        return False
    states, costs = _loop_costs(d, np.ones(len(d.cost), bool))
    return bool(((costs == 0) & sure[states]).all())


def _loop_costs(d: Decisions, among: Bools) -> tuple[Ints, Floats]:
    """The states from which these rows can loop at a mean cost per step ≤ 0, and that mean."""
    looping, owner = end_components(d, among), d.row_state()
    if (d.cost[looping] >= 0).all():
        free = owner[end_components(d, looping & (d.cost == 0))]
        return free, np.zeros(len(free))
    states = np.unique(owner[looping])
    loops = d.only(np.flatnonzero(looping)).within(states)
    by_step = loops._replace(time=np.ones(len(loops.cost)), rate=0.0, average=True)
    best = optimise(by_step, 1e-8)
    gains = best.iterate.gains
    noise = min(best.error_bound, 1e-8 * best.scale) + 1e-14 * np.abs(loops.cost).max()
    return states[gains <= noise], np.where(gains < -noise, gains, 0)[gains <= noise]


def refuse_instant_loops(model: SMDP) -> None:
    if not model.rows.stays.durations.discount(0.0)[1].all():
        _refuse_instant_loops(model, Decisions.of_model(model, Criterion("average")))


def _refuse_instant_loops(model: SMDP, d: Decisions) -> None:
    """A loop that takes no time is harmless if it costs something and can be left."""
    if d.time.all():
        return
    stuck: Ints = np.flatnonzero(~toward_time(d)[1])
    if len(stuck) or len(stuck := _loop_costs(d, d.time == 0)[0]):
        raise InputError(
            f"{model.source}: a policy can stay among {names_of(model, stuck)} "
            "for ever while no time passes. Give one of those transitions a duration."
        )


def _resting_outside(d: Decisions, ending: Bools) -> Decisions:
    """Let a state stop if it lies on a loop of cost 0 that avoids the `ending` states."""
    owner, may_stop = d.row_state(), d.may_stop.copy()
    may_stop[owner[end_components(d, (d.cost == 0) & ~ending[owner])]] = True
    return d._replace(may_stop=may_stop)


def _refuse_traps_without_answer(
    model: SMDP, d: Decisions, infinite: Bools, may_be_infinite: bool
) -> None:
    """A trap's total is infinite only if all its loops have a positive cost."""
    inside = infinite[d.row_state()]
    avoidable = (leading_to(d, infinite) & ~inside).any() or not infinite[list(model.start)].all()
    trapped = (
        _loop_costs(d, inside)[0]
        if avoidable or may_be_infinite
        else np.flatnonzero(~toward_the_end(d)[1])
    )
    if len(trapped):
        raise InputError(
            f"{model.source}: no terminal state is reached from {names_of(model, trapped)}, so the "
            "total has no end. Add a way out, name a terminal state there, or give a discount."
        )


def _avoiding(d: Decisions, infinite: Bools) -> Decisions:
    """Turn each row that risks these states into a costly self-loop, so that rows keep their indices."""
    barred, row = leading_to(d, infinite), owners(d.first)
    return d._replace(
        target=np.where(barred[row], d.row_state()[row], d.target).astype(np.uint32),
        cost=np.where(barred, np.abs(d.cost).max(), d.cost),
        may_stop=d.may_stop | infinite,
    )


def resting_rows(d: Decisions, policy: Ints) -> Ints:
    """The policy, with STOP replaced by a row of a cost-free loop in the states that have rows."""
    resting = (policy == STOP) & (np.diff(d.first_row) > 0)
    if not resting.any():
        return policy
    owner = d.row_state()
    rows = np.flatnonzero(end_components(d, (d.cost == 0) & d.may_stop[owner]) & resting[owner])
    policy = policy.copy()
    policy[owner[rows]] = rows
    return policy


def note_on_waiting(model: SMDP, d: Decisions, values: Floats, error: float) -> list[str]:
    """A note if never ending would beat the best way to end."""
    if not d.total:
        return []
    owner = d.row_state()
    waiting = end_components(d, (d.cost == 0) & (values > error)[owner])
    if not waiting.any():
        return []
    return [
        f"Only policies that end were considered. Staying among {names_of(model, owner[waiting])} "
        "for ever would total 0, which is better."
    ]


def note_on_traps(model: SMDP, infinite: Bools) -> list[str]:
    if not infinite.any():
        return []
    return [
        f"The total is infinite from {names_of(model, np.flatnonzero(infinite))}, where the process "
        "cannot be sure to end."
    ]
