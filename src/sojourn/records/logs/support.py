"""Which of a log's actions may be recommended, and which make up its practice."""

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, sums
from sojourn.records.logs.reachability import PrunedLog, reaching
from sojourn.records.logs.wear import MOSTLY_UNOBSERVED

_RARE = 0.02
_MOST_STEPS_TO_RISK = 100


def supported(pruned: PrunedLog, estimate: Estimate) -> tuple[Bools, Bools]:
    """The rows that may be recommended, and those of the logged mix."""
    kept, unpriced = (estimate.rows_of(pruned.log, stays) for stays in _supported_stays(pruned))
    lends = sums(estimate.row_pool, kept)[estimate.row_pool] > 0
    return kept | (lends & (estimate.count == 0)), ~unpriced


def without_unobserved_wear(estimate: Estimate, allowed: Bools) -> Bools:
    """`allowed`, less the actions that seem to hold off wear only because the log does not show its end.

    Those are actions that never left their band of readings, or that run on in the most worn band of a
    young fleet that shows no trend.
    """
    if not estimate.bands:
        return allowed
    log, state, pool = estimate.log, estimate.row_state, estimate.row_pool
    leaving = sums(log.pool, log.finished & (log.target != log.state))[pool]
    uninformative = (leaving == 0) & (state < len(estimate.bands.low))
    if estimate.unobserved_share > MOSTLY_UNOBSERVED and not estimate.worn_end:
        uninformative |= (state == estimate.bands.most_worn) & (
            sums(log.pool, log.target == log.state)[pool] > 0
        )
    return allowed & ~(uninformative & (sums(state, allowed & ~uninformative)[state] > 0))


def _supported_stays(pruned: PrunedLog) -> tuple[Bools, Bools]:
    """The stays of the actions that may be recommended, and of those whose risk cannot be priced.

    An action is supported if it is its state's usual one or was taken often enough, unless it leads to a
    dropped state, or back to its own in no time. A state with no way back by these is allowed more.
    """
    log, lost = pruned.log, pruned.lost
    pair, size = log.pairs(), len(log.states)
    moving = sums(pair, (log.duration > 0) | (log.state != log.target))[pair] > 0
    count, most = np.bincount(pair)[pair] * moving, np.zeros(size, np.int64)
    np.maximum.at(most, log.state, count)
    usual = count == most[log.state]
    # A stay or two that led to a dropped state say nothing against a usual or common action.
    allowance = (usual | (_RARE * count >= 1)) * np.clip(_RARE * count, count > 1, None)
    allowance[sums(pair, pruned.to_dead_end)[pair] > 0] = 0
    for _ in range(_MOST_STEPS_TO_RISK):
        risky = sums(pair, lost)[pair] > allowance
        doomed = (sums(log.state, ~risky, size) == 0) & (most > 0)
        if not (falls := log.finished & doomed[log.target] & ~lost).any():
            break
        lost = lost | falls
    often = moving & (np.bincount(log.pool)[log.pool] >= FEWEST_STAYS)
    kept = (often | usual) & ~risky
    for more in (usual, ~risky & moving, moving):
        has_rows = np.bincount(log.state[kept], minlength=size) > 0
        kept |= ~(reaching(log, kept, pruned.anchors) & has_rows)[log.state] & more
    return kept, risky & ~kept
