"""`solve` beside QuantEcon and mdpsolver: `python benchmarks/solver.py STATES [MODEL …] [--rounds N]`.

Every time runs from the same sparse arrays to the answer, validation included. The peers are asked
only for a relative error of 1e-6, and are tuned: each of their settings is tried, and the fastest
within 1e-3 of the answer counts. That one and ours are then timed afresh, in turn. mdpsolver takes
nested lists, so the time to build those is left out, and it is not run on the largest models.
"""

import argparse
import multiprocessing
import time
from functools import partial
from itertools import pairwise

import numpy as np

import sojourn
from models import random, tandem
from rounds import ROUNDS, in_turn, span

MODELS = {
    "discounted": (tandem, 0.999),
    "average": (tandem, None),
    "recurrent": (partial(tandem, recurrent=True), None),
    "random": (random, 0.99),
}
ACCURACY = 1e-6
NEARLY_ONE = 1 - 1e-9
LONGEST = 150
MOST_STATES_AS_LISTS = 200_000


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
    """The best of three where a run takes under 3 s, so that noise does not choose the setting."""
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
    child.join()
    return result


def peers_for(name, arrays, factor):
    tried = (3, 10, 30) if name == "random" else (100, 300, 1000, 30, None)
    peers = {f"QuantEcon {f'MPI k={k}' if k else 'PI'}": partial(quantecon, k) for k in tried}
    if arrays[0].shape[1] <= MOST_STATES_AS_LISTS:
        lists = as_lists(*arrays)
        for update in ("standard", "gs") if factor else ("standard",):
            peers[f"mdpsolver MPI {update}"] = partial(mdpsolver, update, lists)
    return peers


def fastest(peers, arguments, truth):
    """The best peer's name, or None if none is accurate in time."""
    best, least = None, LONGEST
    for peer, solver in peers.items():
        if not (result := within(least, solver, *arguments)):
            print(f"  {peer}: over {least:.2f} s", flush=True)
            continue
        seconds, answer = result
        error = np.abs(answer - truth).max() / np.abs(truth).max()
        print(f"  {peer}: {seconds:.2f} s, relative error {error:.0e}", flush=True)
        if seconds < least and error < 1000 * ACCURACY:
            best, least = peer, seconds
    return best


def compare(name, states, rounds):
    print(f"{name}, {states:,} states", flush=True)
    build, factor = MODELS[name]
    arrays = build(states)
    for warm_up in (partial(quantecon, 20), partial(quantecon, None)):
        warm_up(*build(100), factor, 1.0)
    truth = ours(*arrays, factor)
    arguments, peers = (*arrays, factor, np.abs(truth).max()), peers_for(name, arrays, factor)
    if not (best := fastest(peers, arguments, truth)):
        print(
            f"  Sojourn {span(in_turn(partial(ours, *arguments), rounds=rounds)[0])} s; no peer finished"
        )
        return
    rivals = partial(ours, *arguments), partial(peers[best], *arguments)
    del peers  # the garbage collector would keep walking mdpsolver's lists
    own, theirs = in_turn(*rivals, rounds=rounds)
    print(
        f"  Sojourn {span(own)} s, {best} {span(theirs)} s: {span(theirs / own, 1)} times as fast",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("states", type=int)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    given = parser.parse_args()
    for each in given.models:
        compare(each, given.states, given.rounds)
