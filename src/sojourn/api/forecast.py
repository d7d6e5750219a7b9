"""`forecast`."""

from collections.abc import Hashable
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from sojourn.api.given_policy import for_a_horizon, out_of_its_run, schedule_of
from sojourn.api.origin import name_of, origin_of
from sojourn.core.budget import check_seed
from sojourn.core.criterion import Objective, Terminal, Terms
from sojourn.core.labels import label, literal
from sojourn.core.reading import Reading
from sojourn.core.units import time_in
from sojourn.exact.solver import pose_model, solve_posed
from sojourn.horizons.array_runs import ArrayRuns
from sojourn.horizons.forecast import Forecast, forecast_from
from sojourn.horizons.sampler import sample, sample_arrays
from sojourn.horizons.schedule import Schedule
from sojourn.horizons.solver import pose_horizon
from sojourn.model.dynamics import Dynamics
from sojourn.model.outline import outline
from sojourn.policies.policy import OnArrays
from sojourn.policies.reader import PolicyLike, as_policy
from sojourn.policies.rule import MappingRule
from sojourn.problems.loading import Arguments, Source, as_subject
from sojourn.results.origin import Origin
from sojourn.training.run import Run


def forecast(
    model: Source,
    horizon: float | str,
    policy: "Run | PolicyLike | None" = None,
    *,
    start: Hashable = None,
    runs: int | None = None,
    seed: int = 0,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Forecast:
    """The distribution of the cost or reward, and of each measure, from time 0 to a horizon.

    Args:
        model: A model, a DataFrame of outcomes, or a name that `load` takes.
        horizon: A time in the model's unit, or a text such as `5 years`.
        policy: As for `evaluate`. By default the one that `solve` gives without a horizon, since the
            process usually goes on afterwards.
        start: The state at time 0. By default the model's own start.
        runs: How many periods to simulate. By default 100,000, or down to 1,000 if they are long.
        seed: Seeds the simulation.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        arguments: Keywords for the function that makes the model.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal, start)
    subject = as_subject(model, reading, arguments)
    if (
        isinstance(subject, Dynamics)
        and terminal is None
        and (acting := _on_arrays(policy, subject))
    ):
        origin = replace(origin_of(model, terms, reading, time_unit), seed=check_seed(seed))
        return _unlisted(subject, acting, terms, horizon, runs, origin, name_of(policy, "as given"))
    subject = for_a_horizon(subject, model)
    posed, criterion, horizon = pose_horizon(subject, terms, horizon)
    if policy is None:
        best = solve_posed(*pose_model(subject, terms))
        schedule, followed = Schedule.steady(best.chain), "the best one for a process that goes on"
    else:
        schedule, followed = (
            schedule_of(policy, posed, horizon, reading),
            name_of(policy, "as given"),
        )
    origin = replace(origin_of(model, terms, reading, subject.time_unit), seed=check_seed(seed))
    simulated = sample(schedule, posed.measures, horizon, criterion.rate, runs, seed)
    return forecast_from(simulated, posed, criterion, horizon, origin, followed)


def _on_arrays(given: "Run | PolicyLike | None", model: Dynamics) -> OnArrays | None:
    if given is None or not model.arrays:
        return None
    policy = out_of_its_run(given)[0]
    if not (callable(policy) or isinstance(policy, PathLike)):
        return None
    acting = as_policy(policy, None)  # a table is quicker listed, and may change with time
    return None if isinstance(acting, MappingRule) else acting.on_arrays(model)


class _Unlisted(NamedTuple):
    objective: Objective
    measures: list[str]
    start_in_words: str
    notes: tuple[str, ...] = ()


def _unlisted(
    model: Dynamics,
    policy: OnArrays,
    terms: Terms,
    horizon: float | str,
    runs: int | None,
    origin: Origin,
    followed: str,
) -> Forecast:
    function = model.arrays
    assert function
    criterion = terms.criterion(ends=True, time_unit=origin.time_unit)
    time, starts = time_in(horizon, origin.time_unit, "The horizon"), function.start
    if terms.start is not None:
        starts = function.states.encode(
            [literal(terms.start) if isinstance(terms.start, str) else terms.start]
        )
    start = (
        label(function.states.at(starts, 0)) if len(starts) == 1 else "the start states, on average"
    )
    played = ArrayRuns(
        function, policy.act, starts, time, criterion.rate, np.random.default_rng(origin.seed)
    )
    simulated = sample_arrays(played, runs)
    known = _Unlisted(outline(model).objective, list(played.measures), start)
    return forecast_from(simulated, known, criterion, time, origin, followed)
