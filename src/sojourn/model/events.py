"""Competing exponential events, as a transition that takes an exponential time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Ints, group_sums, owners
from sojourn.core.errors import InputError
from sojourn.model.durations import Family
from sojourn.model.rows import Rows, Stays


def from_rates(rows: Rows, among: Bools, row_state: Ints, where: Callable[[int], str]) -> Rows:
    """Convert the rows marked in `among`, whose `probability` holds the rates of events.

    An event's cost falls due when it happens. The cost per unit time belongs to the whole row.
    """
    row, stays, starts = owners(rows.first), rows.outcome_stays(), rows.first[:-1]
    events, rate = among[row], rows.probability
    if (bad := events & ~((rate >= 0) & (rate < np.inf))).any():
        raise InputError(
            f"{where(row[bad][0])}: a rate is {rate[bad][0]}; it must be finite and ≥ 0."
        )

    stated = np.where(events, stays.cost_rate, 0.0)
    row_cost_rate = np.minimum.reduceat(stated, starts)
    row_cost_rate = np.where(row_cost_rate, row_cost_rate, np.maximum.reduceat(stated, starts))[row]
    if (bad := (stated != 0) & (stated != row_cost_rate) & np.isfinite(row_cost_rate)).any():
        raise InputError(
            f"{where(row[bad][0])}: its events give different amounts per unit time. State the "
            "whole amount on one event, or the same on all."
        )

    # If all rates are 0 the process stays for ever, so give it a self-loop with no cost of its own.
    no_event = (among & (group_sums(rate, rows.first) == 0))[row]
    rate, target = np.where(no_event, 1.0, rate), np.where(no_event, row_state[row], rows.target)
    total = np.where(events, group_sums(rate, rows.first)[row], 1.0)
    durations = replace(
        stays.durations,
        family=np.where(events, np.int8(Family.GAMMA), stays.durations.family),
        a=np.where(events, 1.0, stays.durations.a),
        b=np.where(events, 1 / total, stays.durations.b),
    )
    stays = Stays(
        durations,
        cost=np.where(events, 0.0, stays.cost),
        cost_rate=np.where(events, row_cost_rate, stays.cost_rate),
        end_cost=(stays.end_cost + np.where(events, stays.cost, 0.0)) * ~no_event,
    )
    return Rows(rows.first, target.astype(np.int32), rate / total, stays)
