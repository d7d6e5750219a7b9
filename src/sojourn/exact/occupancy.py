"""Where a policy takes its decisions."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from sojourn.core.arrays import Floats, Ints, members, offsets, owners
from sojourn.exact.decisions import STOP, Decisions
from sojourn.exact.elimination import eliminate, stationary
from sojourn.exact.linear import RecurrentSystem, System, block_of
from sojourn.exact.precise import TooLarge, precise_visits

_DENSE_LIMIT = 1000


class Visits(NamedTuple):
    """The decisions in each state. They weigh the costs and times of the `Decisions`."""

    counted: Floats
    """Those that the criterion counts: per unit time in the long run, discounted, or until the end."""
    passing: Floats
    """Under the average, those made before the process settles, if they were asked for."""


def visits_of(d: Decisions, policy: Ints, start: Floats, *, passing_too: bool = False) -> Visits:
    """From the law `start`."""
    moving = np.flatnonzero(policy != STOP)
    _, entries = members(d.first, policy[moving])
    counts, time = np.zeros(d.n_states, np.int64), np.zeros(d.n_states)
    counts[moving], time[moving] = np.diff(d.first)[policy[moving]], d.time[policy[moving]]
    first = offsets(counts)
    chain = csr_array((d.weight[entries], d.target[entries], first), (d.n_states,) * 2)
    chain.sum_duplicates()  # SciPy's search for components crashes on repeated entries
    distance = csgraph.dijkstra(
        chain, indices=np.flatnonzero(start), min_only=True, unweighted=True
    )
    reached = np.isfinite(distance) & (policy != STOP)

    _, component = csgraph.connected_components(chain, connection="strong")
    source = component[owners(chain.indptr)]
    open_components = source[source != component[chain.indices]]
    recurrent = reached & ~np.isin(component, open_components) & d.average
    classes = np.flatnonzero(recurrent)
    classes = classes[np.argsort(component[classes], kind="stable")]
    groups = np.split(classes, np.flatnonzero(np.diff(component[classes])) + 1)

    visits = np.zeros(d.n_states)
    passing = np.flatnonzero(reached & ~recurrent)
    if len(passing) and (passing_too or not d.average or len(groups) > 1):
        system = System(block_of(d, policy, passing)[0].T.tocsr(), transposed=True)
        visits[passing] = np.maximum(system.solve(start[passing], 1e-11), 0)
        outside = ~np.isin(np.arange(d.n_states), passing)
        left = visits @ (d.rate * time + chain @ outside)
        if not np.isclose(
            left, start[passing].sum(), rtol=1e-6, atol=0
        ):  # digits lost in a long stay
            with suppress(TooLarge):
                visits[passing] = precise_visits(d, policy, start)[passing]
    if not d.average:
        return Visits(visits, np.zeros(d.n_states))
    arriving, rates = start + visits @ chain, np.zeros(d.n_states)
    for states in groups:
        within = _class_visits(d, policy, states)
        chance = arriving[states].sum() if len(groups) > 1 else 1
        rates[states] = chance * within / (within @ time[states])
    return Visits(rates / (rates @ time), visits)


def start_law(start: tuple[int, ...], n_states: int) -> Floats:
    return np.bincount(start, minlength=n_states) / len(start)


def _class_visits(d: Decisions, policy: Ints, states: Ints) -> Floats:
    if len(states) == 1:
        return np.ones(1)
    matrix = block_of(d, policy, states)[0]
    if len(states) > _DENSE_LIMIT:
        return RecurrentSystem(matrix, d.time[policy[states]]).visits()
    flow = -matrix.toarray()
    eliminate(flow, np.zeros(len(states)))
    return stationary(flow)
