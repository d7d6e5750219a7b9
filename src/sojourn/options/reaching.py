"""An option that reaches a subgoal, learnt from the transitions that exploration saw.

They form an empirical model of the subgoal's regions, in which the exact solver finds the policy that
gets there soonest. To end the episode, or to stray over two steps from those regions, counts as never
getting there. Without that margin, a slip out of a doorway would look worse than pushing at its wall.
"""

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Ints, members, owners
from sojourn.core.criterion import Terms
from sojourn.exact.solver import solve_model
from sojourn.model.option import Option
from sojourn.model.smdp import SMDP
from sojourn.policies.index import TableIndex

_MARGIN = 2


def reaching(
    index: TableIndex, taken: sparse.csr_array, names: list[str], subgoal: int, area: Ints
) -> Option:
    """The option from the states in `area` to `subgoal`. `names` has every state's label."""
    near = area
    for _ in range(_MARGIN):
        near = np.union1d(near, taken[members(index.first_row, near[near != subgoal])[1]].indices)
    _, rows = members(index.first_row, near[near != subgoal])
    rows = rows[np.diff(taken.indptr)[rows] > 0]
    name = f"to {names[subgoal]}"
    if not len(rows):
        return Option(name, {})
    inside, owner = np.unique(owners(index.first_row)[rows], return_inverse=True)
    counts, end = taken[rows].tocoo(), len(inside)
    local_index = np.full(taken.shape[1], end)
    local_index[inside] = np.arange(end)
    chance = counts.data / counts.sum(axis=1)[counts.row]
    moves = sparse.csr_array((chance, (counts.row, local_index[counts.col])), (len(rows), end + 1))
    arrives = np.bincount(counts.row, chance * (counts.col == subgoal), len(rows))
    model = SMDP.from_arrays(moves, state_index=owner, actions=rows, reward=arrives)
    best = solve_model(model, Terms(0.1 / np.sqrt(end), terminal=end), tolerance=1e-6)
    useful = (best.values > best.error_bound).to_numpy() & np.append(np.isin(inside, area), False)
    policy = zip(inside[useful[:end]], best.policy[useful], strict=True)
    return Option(name, {names[state]: index.action_label(row) for state, row in policy})
