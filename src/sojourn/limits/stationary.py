"""From a mix of whole policies to one policy that draws its action in a few states.

A policy that takes each action in proportion to its flow, Σ θ_j visits_j, does as the mix does. The mixed
policies may differ in many states that are tied or hardly visited, but with K limits, K extra actions are
enough (Ross, 1989). So all others are dropped, and the limits are solved again over those that are left.
If the K with most flow do not serve, a vertex of the linear program over the tied actions shows which do.

Under the average, a mix of policies that settle in different states may have no such equal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from sojourn.core.arrays import Floats, Ints
from sojourn.exact.decisions import STOP
from sojourn.exact.graph import toward_time
from sojourn.exact.occupancy import visits_of
from sojourn.limits.columns import HIGHS, Columns, Impossible, Mix, Program, rows_of


class Flows(NamedTuple):
    """By row, as `Visits` are by state."""

    counted: Floats
    passing: Floats


def candidates(program: Program, mix: Mix, elsewhere: Ints) -> Iterator[Floats]:
    """Each row's chance, in policies that may do as well as the mix. The likeliest to do so come first.

    In the states that are never reached they follow the policy `elsewhere`.
    """
    flows, limits = _flows(program, mix), len(program.bounds)
    whole = _chances(program, flows, elsewhere)
    needs_fewer = np.count_nonzero(whole) - len(rows_of(elsewhere)) > limits
    if not needs_fewer:
        yield whole
    for each in _flows_to_try(program, flows):
        rows = _with_few_extras(program, each, elsewhere)
        if (chances := _solved_over(program, rows)) is not None:
            yield chances
    if needs_fewer:
        yield whole


def _flows_to_try(program: Program, flows: Flows) -> Iterator[Flows]:
    yield flows
    for settling in (False, True) if program.decisions.average else (False,):
        if vertex := _vertex(program, flows, settling=settling):
            yield vertex


def _flows(program: Program, mix: Mix) -> Flows:
    d = program.decisions
    flows = Flows(np.zeros(len(d.cost)), np.zeros(len(d.cost)))
    for share, (policy, visits, _) in zip(mix.shares, mix.columns, strict=True):
        acting = policy != STOP
        flows.counted[policy[acting]] += share * visits[acting]
        if d.average:
            passing = visits_of(d, policy, program.start, passing_too=True).passing
            flows.passing[policy[acting]] += share * passing[acting]
    return flows


def _deciding(program: Program, flows: Flows, elsewhere: Ints) -> Floats:
    """In each state the counted flows, or else the passing ones, or else 1 for the action `elsewhere`."""
    d, given = program.decisions, np.zeros(len(flows.counted))
    state, given[rows_of(elsewhere)] = d.row_state(), 1.0
    for flow in (flows.passing, flows.counted):
        given = np.where(np.bincount(state, flow)[state] > 0, flow, given)
    return given


def _chances(program: Program, flows: Flows, elsewhere: Ints) -> Floats:
    state, flow = program.decisions.row_state(), _deciding(program, flows, elsewhere)
    return flow / np.bincount(state, flow)[state]


def _with_few_extras(program: Program, flows: Flows, elsewhere: Ints) -> Ints:
    """Each state's main row, and for each limit one more."""
    state, flow = program.decisions.row_state(), _deciding(program, flows, elsewhere)
    used = np.flatnonzero(flow)
    used = used[np.lexsort((-flow[used], state[used]))]
    is_main = np.diff(state[used], prepend=-1) > 0
    extras = used[~is_main]
    extras = extras[np.lexsort((-flows.passing[extras], -flows.counted[extras]))]
    return np.sort(np.concatenate([used[is_main], extras[: len(program.bounds)]]))


def _solved_over(program: Program, rows: Ints) -> Floats | None:
    smaller = program.only(rows)
    if not toward_time(smaller.decisions)[1].all():
        return None
    try:
        mix = Columns(smaller).best_mix()
    except Impossible:
        return None
    chances = np.zeros(len(program.decisions.cost))
    chances[rows] = _chances(smaller, _flows(smaller, mix), mix.columns[0].policy)
    return chances


def _vertex(program: Program, flows: Flows, *, settling: bool) -> Flows | None:
    """Of the program over the flows of the rows in use (Kallenberg, 1983).

    Under the average, only with `settling` does it also ask how the process gets to where it stays.
    """
    rows = np.flatnonzero(flows.counted + settling * flows.passing)
    d, amounts, bounds, start, _ = program.only(rows)
    shape = len(rows), d.n_states
    moves = sparse.csr_array((d.weight, d.target.astype(np.int64), d.first.astype(np.int64)), shape)
    own = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), d.row_state())), shape)
    leaving = sparse.diags_array(moves.sum(axis=1) + d.rate * d.time)
    balance = (leaving @ own - moves).T
    if not d.average:
        acting = np.diff(d.first_row) > 0
        balance, sides = balance.tocsr()[acting], start[acting]
    elif settling:
        staying = (sparse.diags_array(d.time) @ own).T
        balance = sparse.block_array([[balance, None], [staying, balance]])
        sides, amounts = np.append(0 * start, start), np.hstack([amounts, 0 * amounts])
    else:
        balance, sides = sparse.vstack([balance, d.time[None]]), np.append(0 * start, 1)
    result = linprog(
        amounts[0], amounts[1:], bounds, balance, sides, method="highs-ds", options=HIGHS
    )
    if not result.success:
        return None
    vertex = Flows(np.zeros_like(flows.counted), flows.passing.copy())
    vertex.counted[rows] = np.maximum(result.x[: len(rows)], 0)
    if settling:
        vertex.passing[rows] = np.maximum(result.x[len(rows) :], 0)
    return vertex
