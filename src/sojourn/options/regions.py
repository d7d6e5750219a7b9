"""Regions of a graph, and the bottlenecks between them.

The graph is cut in two along its Fiedler vector, again and again, until the pieces are small (Shi and
Malik, 2000). The seam between two pieces is the total weight of the edges that join them. Neighbouring
pieces are then merged, the widest seam first. A region's width is the widest seam within it, and two
regions stay apart only if

    the seam between them ≤ 0.5 × the width of the wider, and ≤ 0.7 × that of the narrower

This test is local. Counting regions by a gap in the eigenvalues instead would split a long hall, and
miss a small room beside a large one.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh

from sojourn.core.arrays import Bools, Floats, Ints

_LARGEST_PIECE = 12
_LARGEST_DENSE = 200
_WIDEST_TO_FACTOR = 1000


class Bottleneck(NamedTuple):
    state: int
    regions: tuple[int, int]


def regions_of(graph: sparse.csr_array) -> Ints:
    """Each node's region, numbered by first node. The graph is symmetric and has no self-loops."""
    piece, widths = np.zeros(graph.shape[0], np.int64), list[float]()
    for nodes, width in _pieces(graph):
        piece[nodes] = len(widths)
        widths.append(width)
    member = sparse.csr_array((np.ones(len(piece)), (np.arange(len(piece)), piece)))
    joined = _join(sparse.triu(member.T @ graph @ member, 1, "coo"), widths)[piece]
    _, first, region = np.unique(joined, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[region]


def _pieces(graph: sparse.csr_array) -> Iterator[tuple[Ints, float]]:
    """Small connected sets of nodes, each with its width."""
    pending = [(np.arange(graph.shape[0]), graph)]
    while pending:
        nodes, part = pending.pop()
        count, side = csgraph.connected_components(part, directed=False)
        if count == 1:
            side, width = _bisect(part) if len(nodes) > 1 else (side, 0.0)
            if len(nodes) <= _LARGEST_PIECE:
                yield nodes, width
                continue
        order = np.argsort(side, kind="stable")
        for kept in np.split(order, np.flatnonzero(np.diff(side[order])) + 1):
            pending.append((nodes[kept], part[kept][:, kept]))


def _bisect(graph: sparse.csr_array) -> tuple[Bools, float]:
    """The sparsest cut along the Fiedler vector that is not too lopsided, and its weight."""
    n, edges = graph.shape[0], graph.tocoo()
    rank = np.argsort(np.argsort(_fiedler(graph), kind="stable"))
    opening = np.sign(rank[edges.col] - rank[edges.row]) * edges.data
    cuts, left = np.bincount(rank[edges.row], opening, n).cumsum()[:-1], np.arange(1, n)
    balanced = np.minimum(left, n - left) >= (0.3 if n <= _LARGEST_PIECE else 0.1) * n
    best = np.where(balanced, cuts / (left * (n - left)), np.inf).argmin()
    return rank > best, float(cuts[best])


def _fiedler(graph: sparse.csr_array) -> Floats:
    n = graph.shape[0]
    if n <= _LARGEST_DENSE:
        return linalg.eigh(csgraph.laplacian(graph.toarray()), subset_by_index=[1, 1])[1][:, 0]
    laplacian, start = csgraph.laplacian(graph).tocsc(), np.cos(np.arange(n))
    levels = csgraph.dijkstra(graph, indices=0, unweighted=True).astype(int)
    # A wide graph's factors would fill in, but there plain Lanczos converges quickly.
    if np.bincount(levels).max() > _WIDEST_TO_FACTOR:
        values, vectors = eigsh(laplacian + sparse.eye_array(n), 2, which="SA", v0=start, tol=1e-3)
    else:
        values, vectors = eigsh(laplacian, 2, sigma=-1e-9, v0=start, tol=1e-4)
    return vectors[:, values.argmax()]


def _is_narrow(seam: float, *widths: float) -> bool:
    return seam <= 0.5 * max(widths) and seam <= 0.7 * min(widths)


def _join(between: sparse.coo_array, widths: list[float]) -> Ints:
    """Merge pieces across wide seams. Returns, for each piece, the piece that stands for its region."""
    seams: list[dict[int, float]] = [{} for _ in widths]
    queue = list(
        zip((-between.data).tolist(), between.row.tolist(), between.col.tolist(), strict=True)
    )
    for weight, a, b in queue:
        seams[a][b] = seams[b][a] = -weight
    heapq.heapify(queue)
    parent = np.arange(len(widths))
    while queue:
        weight, a, b = heapq.heappop(queue)
        if seams[a].get(b) != -weight or _is_narrow(-weight, widths[a], widths[b]):
            continue
        if len(seams[a]) < len(seams[b]):
            a, b = b, a
        parent[b], widths[a] = a, max(widths[a], widths[b], -weight)
        for other, seam in seams[b].items():
            del seams[other][b]
            if other != a:
                seams[a][other] = seams[other][a] = seams[a].get(other, 0.0) + seam
                heapq.heappush(queue, (-seams[a][other], a, other))
        seams[b] = {}
    while (parent != parent[parent]).any():
        parent = parent[parent]
    return parent


def bottlenecks(graph: sparse.csr_array, region: Ints) -> list[Bottleneck]:
    """One for each separate crossing between two regions, those of the larger regions first."""
    edges, degree, size = graph.tocoo(), np.diff(graph.indptr), np.bincount(region)
    crossing = region[edges.row] != region[edges.col]
    ends, beyond = edges.row[crossing], region[edges.col[crossing]]
    pairs = np.sort(np.stack([region[ends], beyond], axis=1), axis=1)
    found = []
    for pair in np.unique(pairs, axis=0):
        border = np.unique(ends[(pairs == pair).all(axis=1)])
        count, which = csgraph.connected_components(graph[border][:, border], directed=False)
        for group in (border[which == k] for k in range(count)):
            found.append(Bottleneck(int(group[degree[group].argmin()]), tuple(pair.tolist())))
    return sorted(found, key=lambda each: -size[list(each.regions)].min())
