"""A flat policy, drawn over numbers, over the parts of its states, or over a short list of names."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sojourn.core.labels import coordinates
from sojourn.core.parts import parts_in
from sojourn.report.policy_slices import sliced_figure
from sojourn.report.style import COLOURS, chart, colour, literal
from sojourn.results.record import JsonAction
from sojourn.results.summary import text

_MOST_NAMES, _MOST_SLANTED = 40, 8
_MOST_PIXELS = 10_000_000


def policy_figure(
    name: str,
    policy: Mapping[str, JsonAction],
    parts: Sequence[str] | None = None,
    shares: Mapping[str, float] | None = None,
    what: str = "the policy",
) -> Figure | None:
    """None if the states cannot be laid out. `parts` names their coordinates, and `shares` is by state."""
    title = f"{name}: {what}"
    actions = list(policy.values())
    numeric = len({np.asarray(a).shape for a in actions}) == 1 and not any(
        isinstance(a, str) for a in actions
    )
    if numeric:
        values, names = np.array(actions, float).reshape(len(actions), -1), []
    else:
        names = _in_order(set(map(text, actions)))
        place = {name: k for k, name in enumerate(names)}
        values = np.array([[place[text(action)]] for action in actions])
    points = np.array(coordinates(policy) or np.zeros((len(policy), 0)))
    if parts and points.shape[1] not in (0, len(parts)):  # a part is itself a tuple
        parts = None
    if points.shape[1] == 2:
        return _over_a_plane(title, points, values, names, parts)
    if points.shape[1] != 1 and len(varying := parts_in(list(policy), parts)) > 1:
        if values.shape[1] > 1:
            title += " (its first coordinate)"
        weights = np.array([shares[state] for state in policy]) if shares else None
        return sliced_figure(title, varying, values[:, 0], names, weights)
    if points.shape[1] != 1 and len(policy) > _MOST_NAMES:
        return None

    figure, axes = chart(title, ", ".join(parts or ["state"]), "action")
    x = points[:, 0] if points.shape[1] == 1 else np.arange(len(policy))
    for side, column in enumerate(values.T):
        label = f"coordinate {side + 1}" if values.shape[1] > 1 else None
        axes.plot(
            x, column, "o", markersize=5 if len(x) < 200 else 1.5, color=colour(side), label=label
        )
    if points.shape[1] != 1:
        angle, anchor = (30, "right") if len(x) <= _MOST_SLANTED else (90, "center")
        size = 10 if len(x) <= _MOST_NAMES / 2 else 8
        axes.set_xticks(
            x, [literal(state, 20) for state in policy], fontsize=size, rotation=angle, ha=anchor
        )
    elif (x % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:g}")
    if names:
        shown = range(0, len(names), 1 + len(names) // 12)
        axes.set_yticks(shown, [literal(names[k], 36) for k in shown])
        axes.set_ylim(-0.5, len(names) - 0.5)
    if values.shape[1] > 1:
        axes.legend(frameon=False)
    return figure


def _in_order(names: set[str]) -> list[str]:
    listed = sorted(names)
    points = coordinates(listed)
    return [name for _, name in sorted(zip(points, listed, strict=True))] if points else listed


def _over_a_plane(
    title: str,
    points: np.ndarray,
    values: np.ndarray,
    names: list[str],
    parts: Sequence[str] | None,
) -> Figure | None:
    (xs, x), (ys, y) = (np.unique(side, return_inverse=True) for side in points.T)
    if len(xs) * len(ys) > _MOST_PIXELS:
        return None
    across, up = parts or ("first coordinate of the state", "second coordinate")
    figure = Figure(figsize=(2.5 + 4 * values.shape[1], 4.6), layout="constrained")
    figure.suptitle(title, fontsize=11)
    panels: list[Axes] = figure.subplots(1, values.shape[1], squeeze=False)[0].tolist()
    for side, axes in enumerate(panels):
        image = np.full((len(ys), len(xs)), np.nan)
        image[y, x] = values[:, side]
        axes.set(xlabel=across, ylabel=up)
        for axis, places in ((axes.xaxis, xs), (axes.yaxis, ys)):
            axis.set_major_locator(MaxNLocator(integer=bool((places % 1 == 0).all())))
        if 0 < len(names) <= len(COLOURS):
            palette = ListedColormap(COLOURS[: len(names)])
            axes.pcolormesh(
                xs, ys, image, cmap=palette, vmin=-0.5, vmax=len(names) - 0.5, rasterized=True
            )
            keys = [Patch(color=colour(k), label=literal(name, 36)) for k, name in enumerate(names)]
            axes.legend(
                handles=keys, title="action", frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
            )
            continue
        name = "action" if len(panels) == 1 else f"action, coordinate {side + 1}"
        bar = figure.colorbar(axes.pcolormesh(xs, ys, image, rasterized=True), label=name)
        if names:
            shown = range(0, len(names), 1 + len(names) // 20)
            bar.set_ticks(shown, labels=[literal(names[k], 36) for k in shown])
    return figure
