"""What can reach what: strong components, end components, and policies that surely end."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sojourn.core.arrays import Bools, Ints, group_sums, members, owners
from sojourn.core.jit import kernel
from sojourn.exact.decisions import STOP, Decisions

_PLACED = np.uint32(2**32 - 1)
"""The rank of a state that has its component, and so no longer lowers any other's."""


@kernel
def components(d: Decisions, policy: Ints) -> tuple[Ints, Ints, Ints]:
    """The policy's strong components, each after all that it can reach (Tarjan, 1972).

    Returns the states grouped by component, the groups' offsets, and each state's component.
    """
    n = len(policy)
    # The search jumps about in memory, so it gets a compact copy of the policy's links, and keeps what it
    # can by depth and not by state.
    link_first = np.zeros(n + 1, np.uint32)
    for i in range(n):
        links = d.first[policy[i] + 1] - d.first[policy[i]] if policy[i] != STOP else 0
        link_first[i + 1] = link_first[i] + links
    link = np.empty(link_first[n], np.uint32)
    for i in range(n):
        for place in range(link_first[i + 1] - link_first[i]):
            link[link_first[i] + place] = d.target[d.first[policy[i]] + place]
    rank, component = np.zeros(n, np.uint32), np.empty(n, np.int32)
    path, pending = np.empty(n, np.uint32), np.empty(n, np.uint32)
    cursor, end, low = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.uint32)
    first = np.zeros(n + 1, np.int64)
    seen = count = n_pending = 0
    for root in range(n):
        depth, reached = -1, root if not rank[root] else -1
        while reached >= 0 or depth >= 0:
            if reached >= 0:
                depth, seen = depth + 1, seen + 1
                path[depth] = pending[n_pending] = reached
                rank[reached] = low[depth] = seen
                cursor[depth], end[depth] = link_first[reached], link_first[reached + 1]
                n_pending += 1
            reached = -1
            while cursor[depth] < end[depth] and reached < 0:
                j = link[cursor[depth]]
                cursor[depth] += 1
                if rank[j]:
                    low[depth] = min(low[depth], rank[j])
                else:
                    reached = j
            if reached >= 0:
                continue
            i = path[depth]
            if low[depth] == rank[i]:
                first[count + 1] = first[count]
                while rank[i] != _PLACED:
                    n_pending -= 1
                    component[pending[n_pending]], rank[pending[n_pending]] = count, _PLACED
                    first[count + 1] += 1
                count += 1
            else:
                low[depth - 1] = min(low[depth - 1], low[depth])
            depth -= 1
    # Within a component the states keep their order, which incomplete factors depend on.
    order, filled = np.empty(n, np.uint32), first[:count].copy()
    for state in range(n):
        order[filled[component[state]]] = state
        filled[component[state]] += 1
    return order, first[: count + 1], component


def width_of(matrix: sparse.csr_array) -> int:
    """The largest level of a breadth-first search, leaving out hubs that all states reach."""
    links = sparse.csr_array(
        (np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), matrix.shape
    )
    both_ways = links + links.T
    degree = np.bincount(matrix.indices) + np.diff(matrix.indptr)
    hubs = degree > 10 * degree.mean()
    return _widest_level(both_ways.indptr, both_ways.indices, hubs.copy()) + int(hubs.sum())


@kernel
def _widest_level(first: Ints, column: Ints, seen: Bools) -> int:
    queue = np.empty(len(seen), np.int64)
    queue[0] = seen.argmin()
    seen[queue[0]], low, high, widest = True, 0, 1, 1
    while low < high:
        level, low = queue[low:high], high
        for i in level:
            for j in column[first[i] : first[i + 1]]:
                if not seen[j]:
                    seen[j], queue[high] = True, j
                    high += 1
        widest = max(widest, high - low)
    return widest


def end_components(d: Decisions, among: Bools) -> Bools:
    """The rows that a policy can take infinitely often, if it may only use those marked in `among`."""
    rows, row_state = np.flatnonzero(among), d.row_state()
    while len(rows):
        first, entries = members(d.first, rows)
        source, target = row_state[rows][owners(first)], d.target[entries].astype(np.int32)
        edges = sparse.csr_array((np.ones(len(source)), (source, target)), (d.n_states,) * 2)
        _, component = csgraph.connected_components(edges, connection="strong")
        leaks = np.logical_or.reduceat(component[source] != component[target], first[:-1])
        if not leaks.any():
            break
        arrivals = _arrivals(first, target, d.n_states)
        _discard_stranded(*arrivals, row_state[rows], leaks, np.zeros(d.n_states, bool))
        rows = rows[~leaks]
    kept = np.zeros(len(among), bool)
    kept[rows] = True
    return kept


def _arrivals(first: Ints, target: Ints, n_states: int) -> tuple[Ints, Ints]:
    """For each state, the rows that lead to it: offsets, and the rows."""
    marks = np.ones(len(target), bool), target.astype(np.int32), first.astype(np.int64)
    columns = sparse.csr_array(marks, (len(first) - 1, n_states)).tocsc()
    return columns.indptr.astype(np.int64), columns.indices.astype(np.int64)


@kernel
def _discard_stranded(
    first: Ints, arriving: Ints, row_state: Ints, discarded: Bools, safe: Bools
) -> None:
    """Repeatedly discard the rows that lead to a state that has no rows left and is not `safe`."""
    left = safe.astype(np.int64)
    for row in range(len(discarded)):
        left[row_state[row]] += not discarded[row]
    stranded: list[int | np.int64] = [i for i in range(len(left)) if left[i] == 0]
    while stranded:
        j = stranded.pop()
        for row in arriving[first[j] : first[j + 1]]:
            if not discarded[row]:
                discarded[row] = True
                left[row_state[row]] -= 1
                if left[row_state[row]] == 0:
                    stranded.append(np.int64(row_state[row]))


def toward_the_end(d: Decisions) -> tuple[Ints, Bools]:
    """A policy that heads for the states that may stop, and the states that can reach one.

    If all states can, the policy surely ends.
    """
    policy, reached = np.full(d.n_states, STOP, np.int64), d.may_stop.copy()
    _walk_back(d, *_arrivals(d.first, d.target, d.n_states), d.row_state(), policy, reached)
    return policy, reached


def surely_ending(d: Decisions) -> Bools:
    """The states from which some policy is certain to reach one that may stop."""
    rows, row_state = np.arange(len(d.cost)), d.row_state()
    while True:
        part = d.only(rows)
        reached = toward_the_end(part)[1]
        risky = leading_to(part, ~reached)
        if not risky.any():
            return reached
        first, arriving = _arrivals(part.first, part.target, d.n_states)
        _discard_stranded(first, arriving, row_state[rows], risky, d.may_stop)
        rows = rows[~risky]


def leading_to(d: Decisions, states: Bools) -> Bools:
    """The rows that may lead to one of these states."""
    return group_sums(states[d.target].astype(float), d.first.astype(np.int64)) > 0


def toward_time(d: Decisions) -> tuple[Ints, Bools]:
    """A policy that heads for an end or a row that takes time, and the states that can reach one."""
    timed, owner = np.flatnonzero(d.time > 0), d.row_state()
    there = d.may_stop.copy()
    there[owner[timed]] = True
    policy, reached = toward_the_end(d._replace(may_stop=there))
    policy[owner[timed]] = timed
    return policy, reached


def keep_time_passing(d: Decisions, policy: Ints, fallback: Ints) -> None:
    """Where the policy would loop for ever in no time, take the rows of `fallback` in their place."""
    instant = (policy != STOP) & (d.time[policy] == 0)
    if instant.any():
        stuck = ~toward_the_end(d.only(policy[instant])._replace(may_stop=~instant))[1]
        policy[stuck] = fallback[stuck]


@kernel
def _walk_back(
    d: Decisions, first: Ints, arriving: Ints, row_state: Ints, policy: Ints, reached: Bools
) -> None:
    queue: list[int | np.int64] = [i for i in range(len(reached)) if reached[i]]
    steps = np.where(reached, 0, len(reached))
    head = 0
    while head < len(queue):
        j = queue[head]
        head += 1
        for row in arriving[first[j] : first[j + 1]]:
            i = row_state[row]
            if not reached[i]:
                reached[i], steps[i] = True, steps[j] + 1
                queue.append(np.int64(i))
    # Of the rows that can get nearer to an end, take the one that gets nearest on average. With just
    # any of them, ending could take exponentially long, and the values would have no digits left.
    for i in queue:
        nearest = np.inf
        for row in range(d.first_row[i], d.first_row[i + 1]):
            mean, nearer = 0.0, False
            for k in range(d.first[row], d.first[row + 1]):
                mean += d.weight[k] * steps[d.target[k]]
                nearer |= steps[d.target[k]] < steps[i]
            if nearer and mean < nearest:
                nearest, policy[i] = mean, row
