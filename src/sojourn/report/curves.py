"""What the curves of runs and of comparisons share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from sojourn.report.style import INK


def logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(3, 0.5)))


def finished(figure: Figure, axes: Axes, best: float | None) -> Figure:
    """With its legend, and a line at the optimum if that is known."""
    if best is not None:
        axes.axhline(best, color=INK, linestyle="--", linewidth=1, label=f"optimum, {best:.5g}")
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(handles.values(), handles, framealpha=0.9, edgecolor="none")
    return figure
