"""What the curves of runs and of comparisons share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from sojourn.report.style import INK


def logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(3, 0.5)))


def finished(figure: Figure, axes: Axes, best: float | None, *, below: bool = False) -> Figure:
    """With a line at any optimum, and a legend, which goes `below` where curves may fill the axes."""
    if best is not None:
        axes.axhline(best, color=INK, linestyle="--", linewidth=1, label=f"optimum, {best:.5g}")
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    if below:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
        figure.set_figheight(figure.get_figheight() + 0.12 * len(handles))
    else:
        axes.legend(handles.values(), handles, framealpha=0.9, edgecolor="none")
    return figure
