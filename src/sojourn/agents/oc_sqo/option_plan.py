"""The options of a tabular OC-SQO, and the policy over them, from the counts of the whole stream.

With p, r and φ the counted model's, a_o an option's action and I_o the states where it has one:

    Q(s,o) = Σ p(s'|s, a_o(s)) (r + φ U(s',o))      U = Q(s',o) within I_o, else V(s') = max_o Q(s',o)

Option 0 is the flat agent's best action, for one step. Option 1 leads to the next step that pays more than
the usual reward, and the others to doorways. Option 1 may start only in the regions where such steps are,
unless going by the doorways loses over 2% of what it could earn from anywhere.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sojourn.agents.oc_sqo.payoffs import excess_of
from sojourn.core.arrays import Bools, Floats, Ints, owners
from sojourn.core.jit import kernel
from sojourn.experience.counts import Outcomes
from sojourn.policies.index import NO_ACTION

FLAT, TO_THE_REWARD = 0, 1
_MOST_DISCOUNT = 0.999
"""For each step, so that a policy that never ends has a value too."""
_SWEEPS, _TOLERANCE = 600, 1e-5
_WORTHWHILE, _DETOUR, _DECISIVE = 0.005, 0.02, 0.05


class Sweepable(NamedTuple):
    """The outcomes of row i are `first[i]:first[i + 1]`."""

    first: Ints
    state: Ints
    reward: Floats
    weight: Floats
    """These two are multiplied by the outcome's probability. The weight is φ, or 0 at an end."""
    floor: float
    """The value of a state of which nothing is known."""


class OptionPlan(NamedTuple):
    rows: Ints
    """By state and option, or NO_ACTION."""
    first_option: Ints
    beats_the_flat: bool | None
    """In the counted model. That flatters a plan that was fitted to it, so a small lead gives None."""


def usual_reward(seen: Outcomes) -> float:
    return float(np.quantile(seen.reward, 0.5, weights=seen.seen, method="inverted_cdf"))


def option_plan(
    seen: Outcomes,
    first_row: Ints,
    flat_rows: Ints,
    doorway_rows: Ints,
    region: Ints,
    starts: Floats,
    discount: float,
) -> OptionPlan:
    """`region` is -1 where it is unknown. `starts` counts the episodes that began in each state."""
    excess = excess_of(seen.reward, seen.ended, usual_reward(seen), discount)
    pays = excess > 0
    to_reward = np.full(len(flat_rows), NO_ACTION)
    if pays.any():
        rows = _best_rows(_sweepable(seen, excess, seen.ended | pays, first_row), first_row)
        to_reward = np.where(_can_reach(seen, pays, first_row), rows, NO_ACTION)
    model = _sweepable(seen, seen.reward, seen.ended, first_row)

    def planned(rows: Ints) -> tuple[Ints, Ints, float]:
        values, first_option = _best_options(model, rows)
        return rows, first_option, starts @ values / starts.sum()

    flat_worth = planned(flat_rows[:, None])[2]
    rows, first_option, worth = planned(np.column_stack([flat_rows, to_reward, doorway_rows]))
    if doorway_rows.size and pays.any():
        near = np.isin(region, region[owners(first_row)[seen.row[pays]]])
        near |= (doorway_rows == NO_ACTION).all(axis=1)
        # A doorway belongs to one of its two regions, and serves both.
        near[owners(first_row)[seen.row[near[seen.state] & ~seen.ended]]] = True
        local = rows.copy()
        local[~near, TO_THE_REWARD] = NO_ACTION
        if (by_doorways := planned(local))[2] >= worth - _DETOUR * abs(worth):
            rows, first_option, worth = by_doorways
    lead = (worth - flat_worth) / (abs(worth) or 1.0)
    return OptionPlan(
        rows, first_option, None if _WORTHWHILE < lead < _DECISIVE else bool(lead > _WORTHWHILE)
    )


def _sweepable(seen: Outcomes, reward: Floats, stops: Bools, first_row: Ints) -> Sweepable:
    chance = seen.seen / np.bincount(seen.row, seen.seen)[seen.row]
    discount = np.minimum(seen.discount, _MOST_DISCOUNT)
    floor = min(np.average(reward, weights=seen.seen), 0) / (
        1 - np.average(discount, weights=seen.seen)
    )
    first = np.searchsorted(seen.row, np.arange(first_row[-1] + 1))
    return Sweepable(first, seen.state, chance * reward, chance * discount * ~stops, floor)


def _can_reach(seen: Outcomes, pays: Bools, first_row: Ints) -> Bools:
    origin, size = owners(first_row)[seen.row], len(first_row) - 1
    going = ~seen.ended
    backwards = sparse.csr_array(
        (seen.seen[going], (seen.state[going], origin[going])), (size, size)
    )
    sources = np.unique(origin[pays])
    return np.isfinite(csgraph.dijkstra(backwards, indices=sources, min_only=True, unweighted=True))


@kernel
def _best_rows(model: Sweepable, first_row: Ints) -> Ints:
    """Gauss-Seidel sweeps over the rows that were tried, in alternate directions."""
    size = len(first_row) - 1
    values, best_rows = np.full(size, model.floor), np.full(size, NO_ACTION)
    for sweep in range(_SWEEPS):
        settled = True
        for place in range(size):
            state, best = size - 1 - place if sweep % 2 else place, -np.inf
            for row in range(first_row[state], first_row[state + 1]):
                value = 0.0 if model.first[row] < model.first[row + 1] else -np.inf
                for k in range(model.first[row], model.first[row + 1]):
                    value += model.reward[k] + model.weight[k] * values[model.state[k]]
                if value > best:
                    best, best_rows[state] = value, row
            if best > -np.inf:
                settled = settled and abs(best - values[state]) <= _TOLERANCE * abs(best)
                values[state] = best
        if settled:
            break
    return best_rows


@kernel
def _best_options(model: Sweepable, rows: Ints) -> tuple[Floats, Ints]:
    """V, and the option that attains it. The flat agent's step must be clearly better to be chosen."""
    size, count = rows.shape
    values, first_option = np.full(size, model.floor), np.full(size, FLAT)
    q = np.full((size, count), model.floor)
    for sweep in range(_SWEEPS):
        settled = True
        for place in range(size):
            state, best = size - 1 - place if sweep % 2 else place, -np.inf
            for option in range(count - 1, -1, -1):
                row = rows[state, option]
                if row == NO_ACTION or model.first[row] == model.first[row + 1]:
                    continue
                value = 0.0
                for k in range(model.first[row], model.first[row + 1]):
                    there = model.state[k]
                    goes_on = option != FLAT and rows[there, option] != NO_ACTION
                    ahead = q[there, option] if goes_on else values[there]
                    value += model.reward[k] + model.weight[k] * ahead
                settled = settled and abs(value - q[state, option]) <= _TOLERANCE * abs(value)
                q[state, option] = value
                margin = _WORTHWHILE * abs(value) if option == FLAT else 0.0
                if value - margin > best:
                    best, first_option[state] = value, option
            if best > -np.inf:
                values[state] = best
        if settled:
            break
    return values, first_option
