"""Options to landmarks, drawn in the observation's own coordinates."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from sojourn.core.arrays import Floats
from sojourn.policies.library import Library
from sojourn.policies.pilot import steps_for
from sojourn.report.style import INK, MUTED, WALL, literal
from sojourn.spaces.places import distances

_PANELS = 4
_LEAST_REACH = 1e-3
"""Below this, the option knows no way, and its arrow is left out."""


def landmark_figure(problem: str, library: Library, lines: tuple[str, ...] | None) -> Figure:
    """The run's best subgoals, then landmarks far apart. `lines` are the map's, if the floor is one."""
    shown = _spread(library)
    figure = Figure(figsize=(9.5, 4.3 * ((len(shown) + 1) // 2) + 0.6), layout="constrained")
    figure.suptitle(
        f"{literal(problem)}: {len(shown)} of the options to {len(library)} landmarks\n"
        "An arrow at each landmark shows how the option moves there",
        color=INK,
        fontsize=11,
    )
    panels = figure.subplots((len(shown) + 1) // 2, min(len(shown), 2), squeeze=False).ravel()
    headings, places = _headings(library), library.coordinates
    known = library.reach >= _LEAST_REACH
    steps = steps_for(library.reach)
    shades = ScalarMappable(
        Normalize(0, steps[:, shown].max(where=known[:, shown], initial=1)), colormaps["viridis"]
    )
    spans = np.maximum(np.ptp(places, axis=0), 1e-9)
    for panel, k, name in zip(panels, shown, library.names(shown), strict=False):
        _backdrop(panel, library, lines)
        arrows = headings[np.arange(len(library)), library.best_moves[:, k]] / spans
        arrows *= spans / np.maximum(np.linalg.norm(arrows, axis=1, keepdims=True), 1e-12)
        drawn = known[:, k] & (np.arange(len(library)) != k)
        panel.plot(*places[~drawn].T, ".", color=MUTED)
        panel.quiver(
            *places[drawn].T,
            *arrows[drawn].T,
            color=shades.to_rgba(steps[drawn, k]),
            angles="xy",
            scale_units="xy",
            scale=1.5 * max(len(library), 50) ** 0.5,
            pivot="middle",
            width=0.007,
        )
        panel.plot(*places[k], "*", color="#dc2626", markersize=15, markeredgecolor="white")
        panel.set_title(
            f"to {name}" + (", a subgoal of this run" if k in library.kept else ""), fontsize=10
        )
    for panel in panels[len(shown) :]:
        panel.set_axis_off()
    figure.colorbar(
        shades, ax=panels.tolist(), shrink=0.6, label="steps to get there, with hazards as detours"
    )
    return figure


def _spread(library: Library) -> list[int]:
    shown, places = library.kept[: _PANELS - 1] or [0], library.coordinates
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9)
    while len(shown) < min(_PANELS, len(library)):
        shown.append(int(distances(places, places[shown]).min(axis=1).argmax()))
    return shown


def _backdrop(axes: Axes, library: Library, lines: tuple[str, ...] | None) -> None:
    sketch = library.places.sketch
    if sketch.encoder.image:
        floats = sketch.encoder.as_floats(library.landmarks["first_row"][None])
        image = sketch.planes(floats)[0].mean(axis=0)
        axes.imshow(image, "Greys", extent=(0, image.shape[1], len(image), 0), alpha=0.6)
        axes.set(xlabel="pixel column", ylabel="pixel row")
        return
    if lines:
        walls = np.array([[mark == "#" or np.nan for mark in line] for line in lines], float)
        extent = 0, len(lines[0]), len(lines), 0
        axes.imshow(walls, ListedColormap([WALL]), extent=extent, alpha=0.5)
    labels = [f"observation[{axis}]" for axis in library.axes]
    axes.set(xlabel=labels[0], ylabel=labels[1] if len(labels) > 1 else "")


def _headings(library: Library) -> Floats:
    """By landmark and move, the summed change in the coordinates over the stored steps near it."""
    filled, ends = library.steps["filled"], library.steps["ends"]
    move = np.repeat(np.indices(filled.shape)[1].ravel(), filled.ravel())
    before, after = (_located(library, ends[:, side]) for side in (0, 1))
    _, landmark = KDTree(library.landmarks["points"]).query(ends.mean(axis=1))
    totals = np.zeros((len(library), filled.shape[1], 2))
    np.add.at(totals, (landmark, move), after - before)
    return totals


def _located(library: Library, points: np.ndarray) -> Floats:
    """Between landmarks, coordinates are interpolated."""
    located = []
    for part in np.array_split(points, len(points) // 1000 + 1):
        squares = (distances(part, library.landmarks["points"]) / library.landmarks["radius"]) ** 2
        weights = np.exp(2 * (squares.min(axis=1, keepdims=True) - squares))
        located.append(weights @ library.coordinates / weights.sum(axis=1, keepdims=True))
    return np.vstack(located)
