"""As many runs of a forecast as were asked for, or as are worth their time."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, members
from sojourn.core.errors import InputError
from sojourn.exact.soundness import refuse_instant_loops
from sojourn.horizons.array_runs import MAX_STEPS, ArrayRuns
from sojourn.horizons.paths import NO_REFILL, Course, Tally, walk
from sojourn.horizons.schedule import Schedule
from sojourn.model.following import actions_of_stays

MAX_RUNS, MAX_TRANSITIONS = 10_000_000, 20_000_000_000
_RUNS, _FEWEST_RUNS, _ENOUGH_TRANSITIONS = 100_000, 1000, 100_000_000
_ENOUGH_ON_ARRAYS = 10_000_000
_BETWEEN_PAUSES = 5_000_000
_DRAWN_AHEAD = 16, 8192


class Sample(NamedTuple):
    totals: Floats
    """By run: the cost as the model stores it, and then each measure."""
    by_action: dict[Hashable, float] | None
    """The mean of that cost."""
    transitions: int


def sample(
    schedule: Schedule,
    measures: list[str],
    horizon: float,
    rate: float,
    runs: int | None,
    seed: int,
) -> Sample:
    _check_runs(runs)
    model, rng = schedule.model, np.random.default_rng(seed)
    refuse_instant_loops(model)
    course, actions = _course(schedule, measures, horizon, rate)
    laws = model.rows.stays.durations.scipy_laws
    ahead = int(np.clip(100_000 // (len(laws) or 1), *_DRAWN_AHEAD))
    tally = Tally(
        totals=np.zeros((runs or _RUNS, 1 + len(measures))),
        by_action=np.zeros(len(actions)),
        place=np.array([0, -1, 0]),
        clock=np.zeros(3),
        drawn=np.array([law.quantile(rng.random(ahead)) for law in laws]).reshape(-1, ahead),
        left=np.full(len(laws), ahead),
    )
    pause = _BETWEEN_PAUSES
    while (done := int(tally.place[0])) < len(tally.totals):
        if tally.place[2] == pause:
            each = pause / (done + tally.clock[0] / horizon * (tally.place[1] >= 0) or 1e-9)
            if runs is None:
                runs = max(int(np.clip(_ENOUGH_TRANSITIONS / each, _FEWEST_RUNS, _RUNS)), done + 1)
                tally = tally._replace(totals=tally.totals[:runs])
            _check_length(runs, each, horizon)
            pause += _BETWEEN_PAUSES
        if (law := walk(course, tally, rng, pause)) != NO_REFILL:
            tally.drawn[law], tally.left[law] = laws[law].quantile(rng.random(ahead)), ahead
    taken = np.unique(course.action).tolist()
    by_action = {actions[code]: float(tally.by_action[code]) / done for code in taken}
    return Sample(tally.totals, by_action, int(tally.place[2]))


def sample_arrays(played: ArrayRuns, runs: int | None) -> Sample:
    """The same for a vectorized model. Its measures are in the order of `played.measures`."""
    _check_runs(runs)
    played.play(runs or _FEWEST_RUNS, runs or _RUNS, _ENOUGH_ON_ARRAYS)
    if played.reached < played.horizon:
        raise InputError(
            f"A run had reached the time {played.reached:g} after the limit of {MAX_STEPS:,} transitions. "
            "Give a shorter horizon."
        )
    totals = np.column_stack([played.costs, *played.measures.values()])
    return Sample(totals, played.by_action(), played.transitions)


def _check_runs(runs: int | None) -> None:
    if runs is not None and not (isinstance(runs, int | np.integer) and 2 <= runs <= MAX_RUNS):
        raise InputError(f"runs is {runs!r}; it must be a whole number from 2 to {MAX_RUNS:,}.")


def _check_length(runs: int, each: float, horizon: float) -> None:
    if runs * each > MAX_TRANSITIONS:
        raise InputError(
            f"A run to the horizon of {horizon:g} takes about {each:.2g} transitions, so {runs:,} would "
            f"pass the limit of {MAX_TRANSITIONS:,}. Give fewer runs or a shorter horizon."
        )


def _course(
    schedule: Schedule, measures: list[str], horizon: float, rate: float
) -> tuple[Course, list[Hashable]]:
    model = schedule.model
    used, row = np.unique(schedule.row, return_inverse=True)
    first, outcomes = members(model.rows.first, used)
    stay = np.repeat(used, np.diff(first)) if model.rows.stay_per_row else outcomes
    stays, (actions, codes) = model.rows.stays[stay], actions_of_stays(model)
    laws = stays.durations.family, stays.durations.a, stays.durations.b
    unmet = np.zeros(
        (3, len(stay))
    )  # a function's outcomes under this policy may not name a measure
    counted = (part for name in measures for part in stays.measures.get(name, unmet))
    course = Course(
        schedule.first.astype(np.int64),
        schedule.start,
        row,
        first,
        model.rows.probability[outcomes],
        model.rows.target[outcomes].astype(np.int64),
        np.column_stack([*laws, stays.cost, stays.cost_rate, stays.end_cost, *counted]),
        codes[stay].astype(np.int64),
        np.array(model.start),
        float(horizon),
        float(rate),
    )
    return course, list(actions)
