"""Policies and terminations drawn on their map."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from sojourn.model.grid import MOVES
from sojourn.model.option import Option
from sojourn.report.style import INK, MUTED, WALL, literal

if TYPE_CHECKING:  # it would bring in Gymnasium, which `solve` does not need
    from sojourn.policies.table import OptionPolicy

_MOST_ARROWS = 3000


def option_maps(
    title: str,
    lines: Sequence[str],
    goal: Sequence[int],
    policy: "OptionPolicy",
    usage: list[float],
    names: Sequence[str],
) -> Figure:
    """A panel for each option. Dark arrows mark the cells where it is the one to start."""
    count, cells = len(usage), cells_of(policy.names.model_states or ())
    note = "Dark arrows: where it is the option to start. White: where it is never used"
    figure, panels = _panels(f"{title}\n{note}", lines, count)
    for option, panel in enumerate(panels[:count]):
        ending = policy.termination[:, option]
        starts = (policy.first_option == option) & (policy.choice[:, option] >= 0)
        unused = (ending == 1) & ~starts
        image = draw_map(panel, lines, cells, np.where(unused, -1, ending), "YlOrBr", (0, 1.4))
        moves = np.where(unused, -1, policy.choice[:, option])
        _arrows(panel, cells, moves, starts)
        _mark_ends(panel, lines, goal)
        name = literal(names[option]) if names else f"option {option + 1}"
        panel.set_title(f"{name}: {usage[option]:.0%} of steps", fontsize=10)
    bar = figure.colorbar(
        image, ax=panels.tolist(), shrink=0.7, label="chance that the option ends"
    )
    bar.ax.set_ylim(0, 1)
    return figure


def reusable_maps(lines: Sequence[str], options: Sequence[Option]) -> Figure:
    figure, panels = _panels("The options that another run can reuse", lines, len(options))
    floor = np.argwhere(np.array([list(line) for line in lines]) != "#")
    for option, panel in zip(options, panels, strict=False):
        draw_map(panel, lines, floor, np.zeros(len(floor)), "Greys", (0, 1))
        _named_arrows(panel, option.table)
        panel.set_title(literal(option.name), fontsize=10)
    return figure


def _panels(title: str, lines: Sequence[str], count: int) -> tuple[Figure, np.ndarray]:
    across = min(count, 4 if count > 6 or count == 4 else 3)
    down, side = math.ceil(count / across), max(2.9, min(len(lines[0]) / 9, 5))
    figure = Figure(
        figsize=(max(side * across + 1, 7), side * down + (2.8 if count == 1 else 0.8)),
        layout="constrained",
    )
    figure.suptitle(title, color=INK, fontsize=11)
    panels = figure.subplots(down, across, squeeze=False).ravel()
    for panel in panels:
        panel.set_axis_off()
    return figure, panels


def _named_arrows(axes: Axes, policy: Mapping[str, object]) -> None:
    choice = np.array([list(MOVES).index(str(move)) for move in policy.values()])
    _arrows(axes, cells_of(policy), choice, np.ones(len(choice), bool))


def policy_map(
    title: str, lines: Sequence[str], goal: Sequence[int], policy: Mapping[str, object]
) -> Figure:
    figure, cells = Figure(figsize=(5.5, 5.5), layout="constrained"), cells_of(policy)
    axes, floor = figure.subplots(), np.vstack([cells, goal])
    draw_map(axes, lines, floor, np.zeros(len(floor)), "Greys", (0, 1))
    _named_arrows(axes, policy)
    _mark_ends(axes, lines, goal)
    axes.set_title(title, color=INK, fontsize=11)
    return figure


def cells_of(states: Iterable[str]) -> np.ndarray:
    return np.array([state.split(",") for state in states], int)


def draw_map(
    axes: Axes,
    lines: Sequence[str],
    cells: np.ndarray,
    shades: np.ndarray,
    palette: str,
    span: tuple[float, float],
) -> AxesImage:
    image = np.full((len(lines), len(lines[0])), np.nan)
    image[tuple(cells.T)] = shades
    axes.set_axis_off()
    return axes.imshow(
        image,
        colormaps[palette].with_extremes(bad=WALL, under="white"),
        vmin=span[0],
        vmax=span[1],
        interpolation="nearest",
    )


def _arrows(axes: Axes, cells: np.ndarray, choice: np.ndarray, strong: np.ndarray) -> None:
    acting = choice >= 0
    if not 0 < acting.sum() <= _MOST_ARROWS:
        return
    (rows, columns) = cells[acting].T
    (down, right) = np.array(list(MOVES.values()))[choice[acting]].T
    axes.quiver(
        columns,
        rows,
        right,
        down,
        color=np.where(strong[acting], INK, MUTED).tolist(),
        pivot="middle",
        angles="xy",
        scale_units="xy",
        scale=1.5,
        units="xy",
        width=0.09,
        headwidth=4,
        headlength=4,
        headaxislength=3.5,
    )


def _mark_ends(axes: Axes, lines: Sequence[str], goal: Sequence[int]) -> None:
    starts = np.argwhere(np.array([list(line) for line in lines]) == "S")
    axes.plot(starts[:, 1], starts[:, 0], "s", color="#2563eb", fillstyle="none", markersize=11)
    axes.plot(goal[1], goal[0], "*", color="#16a34a", markersize=13)
