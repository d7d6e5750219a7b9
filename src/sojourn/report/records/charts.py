"""What the figures of records share. They are small, so that their text is legible on a phone."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, PercentFormatter

from sojourn.core.arrays import Floats
from sojourn.report.records.phrases import Interval, rounded
from sojourn.report.style import INK, chart, colour, literal

ADVICE, TODAY = colour(0), colour(1)


def panel(title: str, x: str, y: str, caption: str, height: float = 3.6) -> tuple[Figure, Axes]:
    """A figure with one pair of axes. The page shows `caption` under it."""
    figure, axes = chart("", literal(x, 56), literal(y, 40))
    figure.suptitle(literal(title, 44), x=0.02, ha="left", color=INK, fontsize=11, weight="bold")
    figure.set(size_inches=(4.8, height), label=caption, dpi=180)
    for axis, ticks in ((axes.xaxis, 4), (axes.yaxis, 5)):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda number, _: _tick(number)))
    return figure, axes


def _tick(number: float) -> str:
    """A tick label short enough not to run into the next."""
    return rounded(number, 6) if 1e-4 <= abs(number) < 1e6 else EngFormatter(sep="")(number)


def survival_panel(title: str, x: str, y: str, caption: str) -> tuple[Figure, Axes]:
    figure, axes = panel(title, x, y, caption)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, 1.03)
    return figure, axes


def with_legend(figure: Figure, columns: int = 2) -> Figure:
    """Add a legend below the axes, where it hides nothing."""
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def mark_choice(axes: Axes, x: float, y: float, interval: Interval | None, label: str) -> None:
    axes.plot(x, y, "o", color=ADVICE, markersize=8, zorder=5, label=literal(label, 28))
    if interval and interval[0] != interval[1]:
        left, right = axes.get_xlim()
        low, high = left if interval[0] is None else interval[0], interval[1] or right
        axes.axvspan(
            low, high, color=ADVICE, alpha=0.08, linewidth=0, label="where the best may be"
        )
        axes.set_xlim(left, right)


def floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, float)
