"""How the best score moves with an argument, beside that of today's policy."""

import numpy as np
from matplotlib.figure import Figure

from sojourn.report.style import INK, MUTED, chart, colour, literal
from sojourn.results.what_if import WhatIf

_WIDE_RANGE = 100


def what_if_figure(name: str, what_if: WhatIf, amount: str) -> Figure:
    argument, points = literal(what_if.name), what_if.points
    figure, axes = chart(f"{name}: what if {argument} changes", argument, literal(amount))
    values = [each.value for each in points]
    are_numbers = not any(isinstance(value, str) for value in values)
    x = np.array(values if are_numbers else range(len(values)), float)
    kept, best = np.array([[each.kept_score, each.score] for each in points], float).T
    kept[[bool(each.breaks) for each in points]] = np.nan
    line = "-" if are_numbers else ""
    axes.plot(x, kept, f"s{line}", color=colour(1), label="today's policy", markersize=7)
    axes.plot(x, best, f"o{line}", color=colour(0), label="the best policy", markersize=4)
    if not are_numbers:
        axes.set_xticks(x, [literal(value, 20) for value in values], rotation=30, ha="right")
    elif x.max() >= _WIDE_RANGE * x.min() > 0:
        axes.set_xscale("log")
    if what_if.today in values:
        axes.axvline(x[values.index(what_if.today)], color=MUTED, linestyle=":", label="today")
    marks = {
        ("|", "the policy switches"): [
            each.between[1] for each in what_if.switches if each.is_located
        ],
        ("x", "no answer"): x[np.isnan(best)].tolist(),
    }
    for (marker, meaning), places in marks.items():
        if places:
            along_the_axis = axes.get_xaxis_transform()
            axes.plot(
                places,
                [0.02] * len(places),
                marker,
                color=INK,
                label=meaning,
                transform=along_the_axis,
            )
    axes.legend(frameon=False)
    return figure
