"""Checks that a criterion has a finite answer on a model, and settles where the process ends."""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.errors import InputError
from sojourn.exact.decisions import STOP, Decisions
from sojourn.exact.graph import end_components, toward_the_end
from sojourn.labels import label
from sojourn.model.smdp import SMDP


def _names(model: SMDP, states: Ints) -> str:
    distinct = np.unique(states)
    shown = ", ".join(repr(label(model.states[i])) for i in distinct[:5])
    return shown + (f" and {len(distinct) - 5:,} more" if len(distinct) > 5 else "")


def well_posed(model: SMDP, d: Decisions) -> Decisions:
    """Refuse a model without an answer. A state that cannot end but can rest for free may stop."""
    if not np.isfinite([d.cost.sum(), d.time.sum()]).all():
        raise InputError(f"{model.source}: the costs or durations overflow. Use larger units.")
    if not d.total:
        if not d.time.all() and (timeless := end_components(d, d.time == 0)).any():
            raise InputError(
                f"{model.source}: a policy can stay among {_names(model, d.row_state()[timeless])} "
                "for ever while no time passes. Give one of those transitions a duration."
            )
        return d
    _, can_end = toward_the_end(d)
    if can_end.all():
        return d
    owner = d.row_state()
    may_stop = d.may_stop.copy()
    may_stop[owner[end_components(d, (d.cost == 0) & ~can_end[owner])]] = True
    d = d._replace(may_stop=may_stop)
    if len(trapped := np.flatnonzero(~toward_the_end(d)[1])):
        raise InputError(
            f"{model.source}: no terminal state is reached from {_names(model, trapped)}, so the "
            "total has no end. Add a way out, name a terminal state there, or give a discount."
        )
    return d


def resting_rows(d: Decisions, policy: Ints) -> Ints:
    """The policy with a free row wherever it stops in a state that has rows."""
    resting = (policy == STOP) & (np.diff(d.first_row) > 0)
    if not resting.any():
        return policy
    owner = d.row_state()
    rows = np.flatnonzero(end_components(d, (d.cost == 0) & d.may_stop[owner]) & resting[owner])
    policy = policy.copy()
    policy[owner[rows]] = rows
    return policy


def note_on_waiting(model: SMDP, d: Decisions, values: Floats, error: float) -> list[str]:
    """Say so if never ending would beat the best way to end."""
    if not d.total:
        return []
    owner = d.row_state()
    waiting = end_components(d, (d.cost == 0) & (values > error)[owner])
    if not waiting.any():
        return []
    return [
        f"Only policies that end were considered. Staying among {_names(model, owner[waiting])} "
        "for ever would total 0, which is better."
    ]
