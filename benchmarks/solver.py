"""`solve` beside QuantEcon and mdpsolver: `python benchmarks/solver.py STATES [MODEL …]`.

Every time runs from the same sparse arrays to the answer, validation included, and is the best of
three where a run takes under 3 s. The peers are asked only for a relative error of 1e-6, and are
tuned: each of their settings is tried, and the fastest within 1e-3 of the answer counts. A peer's
run is given up once it is slower than the best peer so far. mdpsolver takes nested lists, and the
time to build those is left out.
"""

import multiprocessing
import sys
import time
from functools import partial
from itertools import pairwise

import numpy as np

import sojourn
from models import random, tandem

MODELS = {
    "discounted": (tandem, 0.999),
    "average": (tandem, None),
    "recurrent": (partial(tandem, recurrent=True), None),
    "random": (random, 0.99),
}
ACCURACY = 1e-6
NEARLY_ONE = 1 - 1e-9
LONGEST = 150


def ours(matrix, owner, cost, factor, size=None):
    model = sojourn.SMDP.from_arrays(matrix, state_index=owner, cost=cost)
    solution = sojourn.solve(model, discount_factor=factor)
    return solution.values.to_numpy() if factor else np.array([solution.gain])


def quantecon(sweeps, matrix, owner, cost, factor, size):
    """It has no average criterion, so that is a discount just under 1."""
    from quantecon.markov import DiscreteDP

    beta, actions = factor or NEARLY_ONE, np.arange(len(owner)) % (len(owner) // matrix.shape[1])
    problem, scale = DiscreteDP(-cost, matrix, beta, owner, actions), 1 if factor else 1 - beta
    if sweeps is None:
        return -problem.solve("pi", max_iter=1000).v * scale
    start = np.zeros(matrix.shape[1])  # its own, near -1e11, leaves too few digits to converge
    return -problem.solve("mpi", start, ACCURACY * size / scale, max_iter=10**6, k=sweeps).v * scale


def mdpsolver(update, lists, matrix, owner, cost, factor, size):
    from mdpsolver import model

    solver = model()
    solver.mdp(discount=factor or 0.99, **lists)
    criterion = "discounted" if factor else "average"
    solver.solve("mpi", ACCURACY * size, update=update, criterion=criterion)
    values = -np.array(solver.getValueVector())
    if factor:
        return values
    return (cost + matrix @ values).reshape(len(values), -1).min(axis=1) - values


def as_lists(matrix, owner, cost):
    actions = len(owner) // matrix.shape[1]

    def nested(flat):
        rows = [flat[low:high] for low, high in pairwise(matrix.indptr.tolist())]
        return [rows[row : row + actions] for row in range(0, len(rows), actions)]

    return {
        "rewards": (-cost).reshape(-1, actions).tolist(),
        "tranMatProbs": nested(matrix.data.tolist()),
        "tranMatColumns": nested(matrix.indices.tolist()),
    }


def timed(solver, *arguments):
    times = []
    while len(times) < 3 and min(times, default=0) < 3:
        began = time.perf_counter()
        answer = solver(*arguments)
        times.append(time.perf_counter() - began)
    return min(times), answer


def within(seconds, solver, *arguments):
    """In a child process, which can be stopped. None if it takes longer."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(timed(solver, *arguments)))
    child.start()
    result = receiver.recv() if receiver.poll(seconds + 2 * min(seconds, 3) + 1) else None
    child.kill()
    return result


def compare(name, states):
    build, factor = MODELS[name]
    arrays = build(states)
    for warm_up in (ours, partial(quantecon, 20), partial(quantecon, None)):
        warm_up(*build(10_000 if warm_up is ours else 100), factor, 1.0)
    seconds, truth = timed(ours, *arrays, factor)
    print(f"{name}, {states:,} states: Sojourn {seconds:.2f} s", flush=True)
    size, best = np.abs(truth).max(), LONGEST
    tried = (3, 10, 30) if name == "random" else (100, 300, 30, None)
    peers = {f"QuantEcon {f'MPI k={k}' if k else 'PI'}": partial(quantecon, k) for k in tried}
    lists = as_lists(*arrays)
    for update in ("standard", "gs") if factor else ("standard",):
        peers[f"mdpsolver MPI {update}"] = partial(mdpsolver, update, lists)
    for peer, solver in peers.items():
        if not (result := within(best, solver, *arrays, factor, size)):
            print(f"  {peer}: over {best:.2f} s", flush=True)
            continue
        error = np.abs(result[1] - truth).max() / size
        best = min(best, result[0]) if error < 1000 * ACCURACY else best
        print(f"  {peer}: {result[0]:.2f} s, relative error {error:.0e}", flush=True)
    print(f"  Sojourn is {'over ' * (best == LONGEST)}{best / seconds:.1f} times as fast")


if __name__ == "__main__":
    for each in sys.argv[2:] or MODELS:
        compare(each, int(sys.argv[1]))
