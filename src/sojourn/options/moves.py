"""Where actions were seen to lead, by label, so that a run on another goal can start from that.

Rewards and ends are left out, since those are what changes. What was inherited counts for at most ten
tries of each action, so that a run's own steps soon outweigh it where a wall has moved.
"""

import numpy as np
from scipy import sparse

from sojourn.core.arrays import owners
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.experience.counts import Outcomes
from sojourn.policies.index import TableIndex

_LEAST_KNOWN, _MOST_TRIES = 0.95, 10


def export_moves(index: TableIndex, taken: sparse.csr_array) -> Checkpoint:
    """`taken[row, state]` is how often that action led to that state."""
    moves, names = taken.tocoo(), index.state_labels()
    rows, row = np.unique(moves.row, return_inverse=True)
    states, ends = np.unique([owners(index.first_row)[moves.row], moves.col], return_inverse=True)
    actions, action = np.unique(
        [index.action_label(each) for each in rows.tolist()], return_inverse=True
    )
    return {
        "states": [names[state] for state in states.tolist()],
        "actions": actions.tolist(),
        "ends": ends.reshape(2, -1).astype(np.int32),
        "action": action[row].astype(np.int32),
        "count": moves.data,
    }


def restore_moves(saved: Checkpoint, index: TableIndex) -> sparse.csr_array:
    """Moves from a state or by an action that this problem lacks are passed over."""
    numbers = {name: state for state, name in enumerate(index.state_labels())}
    states = np.array([numbers.get(name, -1) for name in saved["states"]])
    if (known := np.mean(states >= 0)) < _LEAST_KNOWN:
        raise InputError(
            f"{1 - known:.0%} of the options' states are not in this problem. Were they made for another?"
        )
    first_row = index.first_row.tolist()
    rows = {
        (state, index.action_label(row)): row
        for state in states[states >= 0].tolist()
        for row in range(first_row[state], first_row[state + 1])
    }
    origin, target = states[saved["ends"]]
    pairs = zip(origin.tolist(), saved["action"].tolist(), strict=True)
    row = np.array([rows.get((state, saved["actions"][action]), -1) for state, action in pairs])
    kept = (row >= 0) & (target >= 0)
    return sparse.csr_array(
        (saved["count"][kept], (row[kept], target[kept])), (first_row[-1], len(numbers))
    )


def with_moves(seen: Outcomes, inherited: sparse.csr_array, usual_reward: float) -> Outcomes:
    """A move that this run has not seen counts as paying the usual, and as not ending."""
    moves, size = inherited.tocoo(), inherited.shape[1]
    weight = moves.data * np.minimum(_MOST_TRIES / inherited.sum(axis=1)[moves.row], 1)
    own, keys = seen.row * size + seen.state, moves.row.astype(np.int64) * size + moves.col
    place = np.searchsorted(own, keys).clip(max=len(own) - 1)
    new = own[place] != keys
    seen = seen._replace(seen=seen.seen + np.bincount(place[~new], weight[~new], len(own)))
    ones = np.ones(new.sum())
    discount, time = (
        np.average(each, weights=seen.seen) * ones for each in (seen.discount, seen.time)
    )
    more = (
        moves.row[new],
        moves.col[new],
        ones == 0,
        weight[new],
        usual_reward * ones,
        discount,
        time,
        0 * ones,
    )
    order = np.argsort(np.append(own, keys[new]), kind="stable")
    return Outcomes._make(np.append(*columns)[order] for columns in zip(seen, more, strict=True))
