"""From the branches of a function on arrays to rows. `branches` says what a table is."""

import numpy as np

from sojourn.core.arrays import Floats, offsets
from sojourn.model.amounts import AMOUNTS
from sojourn.model.branches import NOTHING, Branches, is_alike
from sojourn.model.durations import Durations, Family
from sojourn.model.events import different_amounts
from sojourn.model.measures import Measure, check_names
from sojourn.model.rows import Rows, Stays
from sojourn.model.state_table import StateTable


def rows_of(given: Branches, states: StateTable) -> Rows:
    """A row for each pair. Its targets are numbered by `states`, which gains those that are new."""
    check_names(list(given.measures))
    table, amounts = given.table, given.amounts
    names = zip(*AMOUNTS.values(), strict=True)
    quantities = [
        Measure(*(table(amounts.get(cost)) - table(amounts.get(reward)) for cost, reward in names)),
        *(Measure(table(lumps), table(rates), NOTHING) for lumps, rates in given.measures.values()),
    ]
    weights, laws = given.weights, list(map(table, given.laws))
    if given.by_rates:
        weights, laws, quantities = _as_transitions(given, quantities)
    count, (pair, branch) = len(given.states), np.nonzero(weights.T > 0)
    per_row = all(map(is_alike, [*laws, *(part for each in quantities for part in each)]))

    def by_stay(values: np.ndarray) -> np.ndarray:
        if per_row or values.size == 1:
            return np.broadcast_to(values[0], count if per_row else len(pair))
        return np.broadcast_to(values, weights.shape)[branch, pair]

    family, a, b = laws
    durations = Durations(
        by_stay(family.astype(np.int8)), by_stay(a), by_stay(b), tuple(given.scipy_laws)
    )
    if not given.by_rates:
        durations.check(given.where if per_row else lambda stay: given.where(pair[stay]))
    cost, *counted = (Measure(*map(by_stay, each)) for each in quantities)
    stays = Stays(durations, *cost, measures=dict(zip(given.measures, counted, strict=True)))
    entries = branch * count + pair
    target = states.add(given.next_states.reshape(-1, given.states.shape[1]), entries)
    first = offsets(np.bincount(pair, minlength=count))
    return Rows(first, target, weights.ravel()[entries], stays).checked(given.where)


def _as_transitions(
    given: Branches, quantities: list[Measure]
) -> tuple[Floats, list[Floats], list[Measure]]:
    """The probabilities, the exponential laws and the amounts, as `events.from_rates` gives them."""
    total = given.weights.sum(axis=0)
    stuck = total == 0
    total[stuck] = 1
    chances = given.weights / total
    chances[0, stuck], given.next_states[0, stuck] = 1, given.states[stuck]
    names = ["amounts", *(f"amounts of {name!r}" for name in given.measures)]
    due = [
        Measure(
            start=NOTHING,
            rate=_of_the_pair(given, each.rate, name),
            end=np.where(stuck, 0, each.start) if each.start.any() else NOTHING,
        )
        for each, name in zip(quantities, names, strict=True)
    ]
    return chances, [NOTHING + Family.GAMMA, NOTHING + 1, 1 / total[None]], due


def _of_the_pair(given: Branches, stated: Floats, what: str) -> Floats:
    """An amount per unit time, which is stated on one event or the same on all."""
    least, most = stated.min(axis=0), stated.max(axis=0)
    amount = np.where(least, least, most)
    if (differs := (stated != 0) & (stated != amount) & np.isfinite(amount)).any():
        raise different_amounts(given.where(int(differs.any(axis=0).argmax())), what)
    return amount[None]
