"""What one limit costs: `python benchmarks/limits.py [STATES] [highs]`.

On the tandem, the limit is a tenth below what the free optimum gives. `highs` adds the whole program.
"""

import sys
import time
from functools import partial
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import models
import sojourn
from rounds import in_turn, span

_PATIENCE = 12
"""HiGHS is stopped after so many times our own time."""


def whole_program(matrix, state, cost, measure, bound, rate, most_seconds):
    own = sparse.csr_array((np.ones(len(state)), (np.arange(len(state)), state)))
    balance, sides = (own - np.exp(-rate) * matrix).T, np.eye(1, own.shape[1])[0]
    if not rate:
        balance, sides = sparse.vstack([balance, np.ones((1, len(state)))]), np.append(0 * sides, 1)
    return linprog(
        cost, measure[None], [bound], balance, sides, options={"time_limit": most_seconds}
    )


def measure_one(arrays, model, name, rate, *, with_highs):
    solve = partial(sojourn.solve, model, discount_rate=rate)
    bound = 0.9 * solve().measures[name]
    solve_limited = partial(solve, subject_to=f"{name}<={bound!r}")
    best = solve_limited()
    free, limited = in_turn(solve, solve_limited, rounds=3)
    print(f"α = {rate}, {name}: {span(limited)} s, or {span(limited / free, 1)} free solves")
    if with_highs:
        began = time.perf_counter()
        measure = model.rows.stays.measures[name].start
        peer = whole_program(*arrays, measure, bound, rate, _PATIENCE * limited.mean())
        ratio = (time.perf_counter() - began) / limited.mean()
        outcome = f"finds {peer.fun} against {best.score}" if peer.success else peer.message
        print(f"  After {ratio:.0f} times as long, HiGHS: {outcome}")


def main(states, *, with_highs):
    matrix, state, cost = arrays = models.tandem(states)
    side = round(states**0.5)
    refused = (np.arange(len(state)) % 4 >= 2) | (state >= side * (side - 1))
    measures = {"refused": refused, "jobs": np.add(*np.divmod(state, side))}
    model = sojourn.SMDP.from_arrays(matrix, state_index=state, cost=cost, measures=measures)
    for rate, name in product((0.0, 0.001), measures):
        measure_one(arrays, model, name, rate, with_highs=with_highs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000, with_highs="highs" in sys.argv)
