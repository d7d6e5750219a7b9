"""Regions and subgoals: on the map, at the clusters' places, or else as a ring of regions."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from sojourn.report.maps import cells_of, draw_map
from sojourn.report.style import INK, chart, literal
from sojourn.results.subgoals import Regions

_MOST_NAMED = 30


def region_figure(problem: str, found: Regions, lines: Sequence[str] | None) -> Figure:
    """`lines` are those of the map, if the problem is one."""
    title = f"{literal(problem)}: regions and subgoals"
    states, region = list(found.regions), np.array(list(found.regions.values()))
    if lines:
        figure, cells = Figure(figsize=(5.5, 5.7), layout="constrained"), cells_of(states)
        axes, points = figure.subplots(), cells[:, ::-1]
        axes.set_title(title, color=INK, fontsize=11)
        draw_map(axes, lines, cells, region % 12, "Set3", (-0.5, 11.5))
    else:
        figure, axes = chart(title, "first main direction", "second main direction")
        points = np.array(list(found.points.values())) if found.points else _ring(region)
        axes.scatter(points[:, 0], points[:, 1], s=25, color=colormaps["tab20"](region * 2 % 19))
        if not found.points:
            axes.set(aspect="equal")
            axes.set_axis_off()
    place = dict(zip(states, points, strict=True))
    for name in found.subgoals:
        axes.plot(*place[name], "o", color="#dc2626", markeredgecolor="white", markersize=9)
        if not lines and len(found.subgoals) <= _MOST_NAMED:
            axes.annotate(
                literal(name, 20), place[name], (5, 5), textcoords="offset points", fontsize=8
            )
    return figure


def _ring(region: np.ndarray) -> np.ndarray:
    """Each region is a disc of its states, laid out like a sunflower's seeds."""
    order, size = np.argsort(region, kind="stable"), np.bincount(region)
    rank = np.argsort(order) - (size.cumsum() - size)[region]
    within = np.sqrt((rank + 0.5) / size.max()) * np.exp(2.39996j * rank)
    points = within + (len(size) > 1) * max(0.4 * len(size), 1.3) * np.exp(
        2j * np.pi * region / len(size)
    )
    return np.stack([points.real, points.imag], axis=1)
