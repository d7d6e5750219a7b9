"""Competing exponential events, as a transition that takes an exponential time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Ints, group_sums, owners
from sojourn.core.errors import InputError
from sojourn.model.durations import Family
from sojourn.model.measures import Measure
from sojourn.model.rows import Rows, Stays


def from_rates(rows: Rows, among: Bools, row_state: Ints, where: Callable[[int], str]) -> Rows:
    """Convert the rows marked in `among`, whose `probability` holds the rates of events.

    An event's cost and measures fall due when it happens. Those per unit time belong to the whole row.
    """
    row, stays, starts = owners(rows.first), rows.outcome_stays(), rows.first[:-1]
    events, rate = among[row], rows.probability
    if (bad := events & ~((rate >= 0) & (rate < np.inf))).any():
        raise InputError(
            f"{where(row[bad][0])}: a rate is {rate[bad][0]}; it must be finite and ≥ 0."
        )

    # If all rates are 0 the process stays for ever, so give it a self-loop with no cost of its own.
    no_event = (among & (group_sums(rate, rows.first) == 0))[row]
    rate = np.where(no_event, 1 / np.diff(rows.first)[row], rate)
    target = np.where(no_event, row_state[row], rows.target)
    total = np.where(events, group_sums(rate, rows.first)[row], 1.0)
    durations = replace(
        stays.durations,
        family=np.where(events, np.int8(Family.GAMMA), stays.durations.family),
        a=np.where(events, 1.0, stays.durations.a),
        b=np.where(events, 1 / total, stays.durations.b),
    )

    def as_due(given: Measure, what: str) -> Measure:
        stated = np.where(events, given.rate, 0.0)
        of_row = np.minimum.reduceat(stated, starts)
        of_row = np.where(of_row, of_row, np.maximum.reduceat(stated, starts))[row]
        if (bad := (stated != 0) & (stated != of_row) & np.isfinite(of_row)).any():
            raise different_amounts(where(row[bad][0]), what)
        return Measure(
            start=np.where(events, 0.0, given.start),
            rate=np.where(events, of_row, given.rate),
            end=(given.end + np.where(events, given.start, 0.0)) * ~no_event,
        )

    costs = as_due(Measure(stays.cost, stays.cost_rate, stays.end_cost), "amounts")
    measures = {name: as_due(each, f"amounts of {name!r}") for name, each in stays.measures.items()}
    stays = Stays(durations, *costs, measures=measures)
    return Rows(rows.first, target.astype(np.int32), rate / total, stays)


def different_amounts(where: str, what: str) -> InputError:
    return InputError(
        f"{where}: its events give different {what} per unit time. State the whole amount on one event, "
        "or the same on all."
    )
