"""Where in an interval or box the best action may lie, at whatever scale.

An even grid steps over what happens near an end, as when "no upper limit" is written as 10,000. So
each side is also sampled on a geometric grid towards its ends and towards 0. The points of both grids
are the side's ticks. An interval is surveyed at all its ticks. A box is surveyed at a scattered sample
of their combinations, and then along whole lines through its best points. `action_search` defines
dips, heights and sides.

A dip often lies at the edge of a plateau: past some age, a part has surely failed, and no later age
differs. Such an edge is bisected, which finds the dip however narrow it is.
"""

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints, offsets
from sojourn.exact.action_search import DIPS, Objective, Start, descend, dips_of_scan
from sojourn.model.actions import Box, with_coordinate
from sojourn.model.smdp import SMDP

_CELLS, _PER_DECADE, _SCATTERED = 32, 6, 128
_FINEST = 8
_OUTCOME_BUDGET = 20_000
_BISECTIONS = 24
_SWEEPS = 4


class _Line(NamedTuple):
    """The line through `point` along one side of a state's box."""

    state: int
    point: Floats
    side: int
    ticks: Floats

    def at(self, tick: float) -> Floats:
        return with_coordinate(self.point, self.side, tick)


class Survey:
    """The points to try in each continuous state. The caller passes their heights to `minima`."""

    def __init__(self, model: SMDP) -> None:
        self.model, self.boxed = model, list(model.boxes)
        self._ticks = cache(_ticks)
        fineness, points = _fineness(model), cache(self._points)
        self.points = [points(model.boxes[state], fineness) for state in self.boxed]
        self.first = offsets([len(own) for own in self.points])
        self.states: Ints = np.repeat(self.boxed, np.diff(self.first))

    def _points(self, box: Box, fineness: int) -> Floats:
        if len(box.low) == 1:
            return self._ticks(box, 0, fineness)[:, None]
        from scipy.stats import qmc

        shares = qmc.Halton(len(box.low), scramble=False).random(_SCATTERED * fineness)
        sides = [self._ticks(box, side, fineness) for side in range(len(box.low))]
        picks = zip(sides, shares.T, strict=True)
        return np.column_stack([ticks[(share * len(ticks)).astype(int)] for ticks, share in picks])

    def actions(self) -> list[Hashable]:
        owned = zip(self.boxed, self.points, strict=True)
        return [self.model.boxes[state].action(p) for state, points in owned for p in points]

    def lowest_below(self, heights: Floats, limit: float) -> list[tuple[int, Floats]]:
        """Each state's lowest point, if it is below the limit."""
        owned = zip(self.boxed, self.points, np.split(heights, self.first[1:-1]), strict=True)
        return [(state, points[own.argmin()]) for state, points, own in owned if own.min() < limit]

    def minima(
        self, heights: Floats, at_scan: Floats, objective: Objective, noise: Floats
    ) -> list[Start]:
        """Local minima of the objective. Heights within a state's `noise` count as equal."""
        lines, line_heights, scattered = [], [], []
        by_state = np.split(heights, self.first[1:-1])
        for state, points, own in zip(self.boxed, self.points, by_state, strict=True):
            if points.shape[1] == 1:
                lines.append(_Line(state, points[0], 0, points[:, 0]))
                line_heights.append(own)
            else:
                scattered.append(self._start(state, points[own.argmin()], own.min()))
        dips = self._dips(lines, line_heights, objective, noise)
        starts = [start for on_one_line in dips for start in on_one_line]
        starts += dips_of_scan(self.model, [start.state for start in scattered], at_scan)
        found = descend(self.model, starts, objective)
        best = {start.state: start for start in sorted(found, key=lambda start: -start.height)}
        of_scan = [best[start.state] for start in scattered]
        swept = self._swept(scattered + of_scan, objective, noise)
        fresh = [start for start in swept if start is not best[start.state]]
        return found + descend(self.model, fresh, objective)

    def _start(self, state: int, point: Floats, height: float) -> Start:
        """A start whose steps scale with its distance from the nearest of `Box.anchors`."""
        box = self.model.boxes[state]
        scales = [np.abs(x - np.array(box.anchors(side))).min() for side, x in enumerate(point)]
        widths = box.high - box.low
        return Start(state, point, height, np.where(scales, np.minimum(scales, widths), widths) / 4)

    def _swept(self, starts: list[Start], objective: Objective, noise: Floats) -> list[Start]:
        """Each start moved to the lowest dip along one whole side after another."""
        starts, moving = starts.copy(), set(range(len(starts)))
        for _ in range(_SWEEPS):
            moved = set()
            for side in range(max((len(starts[k].point) for k in moving), default=0)):
                which = [k for k in sorted(moving) if side < len(starts[k].point)]
                lines = [self._line(starts[k], side) for k in which]
                pairs = [(line, tick) for line in lines for tick in line.ticks]
                cuts = offsets([len(line.ticks) for line in lines])[1:-1]
                heights = np.split(self._heights(pairs, objective), cuts)
                for k, dips in zip(
                    which, self._dips(lines, heights, objective, noise), strict=True
                ):
                    lowest = min(dips, key=lambda dip: dip.height)
                    if lowest.height < starts[k].height - noise[lowest.state]:
                        starts[k] = self._start(lowest.state, lowest.point, lowest.height)
                        moved.add(k)
            moving = moved
        return starts

    def _line(self, start: Start, side: int) -> _Line:
        ticks = self._ticks(self.model.boxes[start.state], side, 1)
        return _Line(start.state, start.point, side, ticks)

    def _heights(self, pairs: list[tuple[_Line, float]], objective: Objective) -> Floats:
        actions = [self.model.boxes[line.state].action(line.at(tick)) for line, tick in pairs]
        return objective(np.array([line.state for line, _ in pairs]), actions)

    def _dips(
        self, lines: list[_Line], heights: list[Floats], objective: Objective, noise: Floats
    ) -> list[list[Start]]:
        """The lowest few dips on each line, given its heights at its ticks."""
        dips: list[list[Start]] = [[] for _ in lines]
        edges: list[_Edge] = []
        for k, (line, own) in enumerate(zip(lines, heights, strict=True)):
            ticks, last = line.ticks, len(own) - 1
            for left, right in _valley_floors(own, noise[line.state]):
                low = left + int(own[left : right + 1].argmin())
                gap = max(
                    ticks[low] - ticks[max(low - 1, 0)], ticks[min(low + 1, last)] - ticks[low]
                )
                dips[k].append(_on_line(line, ticks[low], own[low], gap))
                for higher, level in ((left - 1, left), (right + 1, right)):
                    if left < right and 0 <= higher <= last:
                        edges.append(_Edge(k, ticks[higher], ticks[level], own[level]))
        for _ in range(_BISECTIONS):
            if not edges:
                break
            halves = [(lines[edge.line], (edge.higher + edge.level) / 2) for edge in edges]
            probed, edges = zip(edges, halves, self._heights(halves, objective), strict=True), []
            for edge, (line, half), height in probed:
                if height < edge.height - noise[line.state]:
                    dips[edge.line].append(_on_line(line, half, height, abs(half - edge.level)))
                elif height > edge.height + noise[line.state]:
                    edges.append(edge._replace(higher=half))
                else:
                    edges.append(edge._replace(level=half))
        return dips


class _Edge(NamedTuple):
    """Brackets the edge of a plateau: the tick `level` lies on it, and `higher` lies above it."""

    line: int
    higher: float
    level: float
    height: float


def _on_line(line: _Line, tick: float, height: float, gap: float) -> Start:
    return Start(line.state, line.at(tick), height, np.full(len(line.point), gap))


def _valley_floors(heights: Floats, noise: float) -> list[tuple[int, int]]:
    """The first and last indices of the lowest few level stretches that rise on both sides."""
    steps = np.concatenate([[-np.inf], np.diff(heights), [np.inf]])
    turns = np.flatnonzero(np.abs(steps) > noise)
    floors = np.flatnonzero((steps[turns[:-1]] < 0) & (steps[turns[1:]] > 0))
    floors = floors[np.argsort(heights[turns[floors]], kind="stable")[:DIPS]]
    return list(zip(turns[floors].tolist(), (turns[floors + 1] - 1).tolist(), strict=True))


def _ticks(box: Box, side: int, fineness: int) -> Floats:
    even = np.linspace(box.low[side], box.high[side], _CELLS * fineness + 1)
    ticks = np.union1d(even, box.geometric_grid(side, _PER_DECADE * fineness))
    # Two ticks that only rounding tells apart would look like a plateau.
    apart = np.diff(ticks) > 1e-14 * np.abs(ticks[1:])
    return ticks[np.append(apart, True)]


def _fineness(model: SMDP) -> int:
    """The factor by which to refine the grids: more for a model of few outcomes and SciPy laws."""
    work = 4 * len(model.rows.target) + 400 * len(model.rows.stays.durations.scipy_laws)
    return int(np.clip(_OUTCOME_BUDGET // work, 1, _FINEST))
