"""A policy over states of several parts: two parts make a plane, and each panel fixes the others."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sojourn.core.arrays import Floats, Ints
from sojourn.core.parts import Part
from sojourn.report.style import COLOURS, colour, literal

_MOST_PANELS, _COLUMNS = 6, 3
_MOST_PIXELS = 2_000_000
_MOST_TICKS = 6


def sliced_figure(
    title: str, parts: Sequence[Part], actions: Floats, names: Sequence[str], shares: Floats | None
) -> Figure | None:
    """`actions` index the `names`, or without any are numbers. `shares` are each state's of the time."""
    deciding = sorted(range(len(parts)), key=lambda k: -_influence(parts, k, actions))[:2]
    across, up = (parts[k] for k in sorted(deciding))
    if len(across.values) * len(up.values) > _MOST_PIXELS:
        return None
    others = [part for k, part in enumerate(parts) if k not in deciding]
    slices = _groups(others, len(actions))
    shown = _to_show(slices, others, shares)
    rows, columns = -(-len(shown) // _COLUMNS), min(len(shown), _COLUMNS)
    figure = Figure(
        figsize=(2 + max(2.5 * columns, 4), 1 + max(2.5 * rows, 3)), layout="constrained"
    )
    left_out = f", in {len(shown)} of {slices.max() + 1:,} slices" * bool(
        len(shown) <= slices.max()
    )
    figure.suptitle(title + left_out, fontsize=11)
    is_listed = 0 < len(names) <= len(COLOURS)
    palette = ListedColormap(COLOURS[: len(names)]) if is_listed else "viridis"
    scale = Normalize(-0.5, len(names) - 0.5) if names else Normalize(actions.min(), actions.max())
    for place, chosen in enumerate(shown):
        axes, inside = (
            figure.add_subplot(rows, columns, place + 1),
            np.flatnonzero(slices == chosen),
        )
        image = np.full((len(up.values), len(across.values)), np.nan)
        image[up.codes[inside], across.codes[inside]] = actions[inside]
        drawn = axes.imshow(
            image, palette, scale, aspect="auto", interpolation="nearest", origin="lower"
        )
        fixed = (f"{each.name} = {each.values[each.codes[inside[0]]]}" for each in others)
        axes.set_title(fill(literal(", ".join(fixed), 90), 32), fontsize=9)
        _label(axes.xaxis, across)
        _label(axes.yaxis, up)
    if is_listed:
        keys = [Patch(color=colour(k), label=literal(name, 36)) for k, name in enumerate(names)]
        figure.legend(handles=keys, title="action", frameon=False, loc="outside right center")
        return figure
    bar = figure.colorbar(drawn, ax=figure.axes, label="action")
    if names:
        ticks = range(0, len(names), 1 + len(names) // 20)
        bar.set_ticks(ticks, labels=[literal(names[k], 36) for k in ticks])
    return figure


def _groups(parts: Sequence[Part], count: int) -> Ints:
    """Numbers the states so that those alike in all these parts share one."""
    groups: Ints = np.zeros(count, np.int64)
    for part in parts:
        groups = np.unique(groups * len(part.values) + part.codes, return_inverse=True)[1]
    return groups


def _influence(parts: Sequence[Part], which: int, actions: Floats) -> float:
    """How often the action changes with this part alone. A part with few values is better as panels."""
    groups = _groups([*parts[:which], *parts[which + 1 :]], len(actions))
    one = np.empty(groups.max() + 1)
    one[groups] = actions
    changing = np.bincount(groups, actions != one[groups]) > 0
    return float((changing.mean() + 0.1) * np.log(len(parts[which].values) - 0.9))


def _to_show(slices: Ints, others: Sequence[Part], shares: Floats | None) -> list[int]:
    """Those in which most time is spent, or else from the lowest values on, ever further apart."""
    count = int(slices.max()) + 1
    if count <= _MOST_PANELS:
        return list(range(count))
    if shares is not None:
        return sorted(
            np.argsort(-np.bincount(slices, shares), kind="stable")[:_MOST_PANELS].tolist()
        )
    heights = np.bincount(slices, sum(part.codes for part in others)) / np.bincount(slices)
    places = np.geomspace(1, count, _MOST_PANELS).round().astype(int) - 1
    return np.argsort(heights, kind="stable")[np.maximum(places, range(_MOST_PANELS))].tolist()


def _label(axis: Axis, part: Part) -> None:
    most = _MOST_TICKS if part.numbers else 2 * _MOST_TICKS
    ticks = range(0, len(part.values), -(-len(part.values) // most))
    slant = 45 if isinstance(axis, XAxis) and len(part.numbers) < len(part.values) else 0
    axis.set_ticks(ticks, [literal(part.values[k], 12) for k in ticks], fontsize=8, rotation=slant)
    axis.set_label_text(literal(part.name, 30), fontsize=9)
