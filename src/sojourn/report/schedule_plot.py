"""How the actions change as the horizon nears."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sojourn.core.labels import natural_key
from sojourn.report.style import COLOURS, chart, colour, literal
from sojourn.results.record import Json
from sojourn.results.summary import action_text

_MOST_STATES = 30
Changes = Mapping[str, Sequence[Json]]


def schedule_figure(
    name: str, schedule: Changes, changing: int, horizon: float, time_unit: str | None
) -> Figure:
    """Of the first of the `changing` states, from shortly before the first change."""
    states = sorted(list(schedule)[:_MOST_STATES], key=natural_key)
    shown = {state: schedule[state] for state in states}
    first = min(changes[1]["from_time"] for changes in shown.values())
    some = f", in {len(states)} of {changing:,} states" * (len(states) < changing)
    figure, axes = chart(
        f"{name}: the actions as the end nears{some}",
        f"time ({literal(time_unit)}s)" if time_unit else "time",
        "",
    )
    actions = {action_text(each["action"]) for changes in shown.values() for each in changes}
    numeric = all(
        isinstance(each["action"], float) for changes in shown.values() for each in changes
    )
    if numeric or len(actions) > len(COLOURS):
        _as_lines(axes, shown, horizon, None if numeric else sorted(actions, key=natural_key))
    else:
        _as_bars(axes, shown, horizon, sorted(actions, key=natural_key))
        figure.set_figheight(max(2.2, 1.2 + 0.25 * len(states)))
    axes.set_xlim(max(first - (horizon - first) / 3, 0), horizon)
    return figure


def _as_bars(axes: Axes, schedule: Changes, horizon: float, actions: list[str]) -> None:
    for place, changes in enumerate(schedule.values()):
        times = [*(each["from_time"] for each in changes), horizon]
        colours = [colour(actions.index(action_text(each["action"]))) for each in changes]
        spans = [(start, end - start) for start, end in pairwise(times)]
        axes.broken_barh(spans, (place - 0.4, 0.8), facecolors=colours)
    axes.set_yticks(range(len(schedule)), [literal(state, 25) for state in schedule])
    axes.set(ylabel="state", ylim=(len(schedule) - 0.4, -0.6))
    axes.grid(False)
    keys = [Patch(color=colour(k), label=literal(name, 25)) for k, name in enumerate(actions)]
    axes.legend(
        handles=keys, title="action", frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )


def _as_lines(axes: Axes, schedule: Changes, horizon: float, names: list[str] | None) -> None:
    places = {name: k for k, name in enumerate(names or ())}
    for k, (state, changes) in enumerate(list(schedule.items())[: len(COLOURS)]):
        heights = [
            places[action_text(each["action"])] if names else each["action"] for each in changes
        ]
        times = np.array([*(each["from_time"] for each in changes), horizon])
        axes.stairs(
            heights, times, baseline=None, color=colour(k), label=literal(state, 25), linewidth=1.5
        )
    if names:
        ticks = range(0, len(names), 1 + len(names) // 12)
        axes.set_yticks(ticks, [literal(names[k], 25) for k in ticks])
    axes.set_ylabel("action")
    axes.legend(title="state", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
