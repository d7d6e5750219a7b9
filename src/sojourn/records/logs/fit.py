"""`fit`: from an event log to a policy, its cost and its evidence."""

from collections.abc import Collection, Hashable
from dataclasses import asdict

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import plain_number
from sojourn.core.reading import Reading
from sojourn.records.forms import LOG, read_records
from sojourn.records.logs.bands import banded
from sojourn.records.logs.censoring import with_due_stays_shortened, without_departed
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.evidence import evidence_for
from sojourn.records.logs.log import Log, sums
from sojourn.records.logs.notes import notes_on
from sojourn.records.logs.reachability import prune
from sojourn.records.logs.reader import read_log
from sojourn.records.logs.readings import readings_of
from sojourn.records.logs.recommend import recommend
from sojourn.records.logs.result import Fit
from sojourn.records.logs.support import supported
from sojourn.records.logs.thresholds import thresholds_of
from sojourn.records.timeline import AsOf
from sojourn.sheets.reader import Tabular


def fit(
    path: Tabular,
    *,
    as_of: AsOf | None = None,
    readings: bool | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    day_first: bool | None = None,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Hashable | Collection[Hashable] = None,
    seed: int = 0,
) -> Fit:
    """Recommend a policy from an event log, under the criteria of `solve`.

    Args:
        path: The log: a CSV file, a workbook or a DataFrame.
        as_of: When observation stopped. By default, the last time in the log.
        readings: Whether numeric states are readings to group, or labels. By default the log shows which.
        encoding: The encoding of a file that is neither Unicode nor Windows-1252.
        column: Your heading for each of our column names, as in `{"unit": "Asset"}`.
        time_unit: The unit of the log's times. Dates become days, unless this names another unit.
        day_first: Whether the day comes first in dates such as 03/04/2024.
        discount_rate: A rate per unit of time, or text such as "8%/year". By default, no discount.
        discount_factor: The discount as a factor per unit of time, in place of `discount_rate`.
        terminal: A state where the process ends, or several.
        seed: Seeds the bootstrap behind the intervals.

    Returns:
        The recommended policy, its score with a 95% interval, and the evidence for each state.
    """
    reading = Reading(encoding, column, time_unit)
    _, sheet = read_records(path, [LOG], reading)
    log = read_log(sheet, reading, day_first, as_of)
    ends = _terminal_states(log, terminal)
    criterion = Terms(discount_rate, discount_factor).criterion(
        ends=bool(ends.any()), time_unit=log.time_unit
    )
    log, bands = _without_just_begun(_without_terminal_stays(log, ends)), None
    if found := readings_of(sheet, log, readings):
        log, bands = banded(log, found._replace(sizes=np.where(ends, np.nan, found.sizes)))
        ends = sums(bands.state_of, ends) > 0
        log = _without_just_begun(log)  # a band may have finished stays where its reading had none
    del sheet
    log = without_departed(log)
    if not (time := log.duration.sum()) and criterion.name != "total":
        raise InputError(f"{log.source}: no time passes in any stay. Give finer times.")
    sign = 1.0 if log.objective == "cost" else -1.0
    observed = sign * float(log.paid.sum() / time) if time else None

    pruned = prune(with_due_stays_shortened(log), ends, criterion)
    bands = bands and bands.keeping(pruned.states)
    estimate = Estimate(pruned, ends[pruned.states], criterion, bands)
    allowed, practice = supported(pruned, estimate)
    advice = recommend(estimate, allowed, practice, seed)
    solution = estimate.solution(advice.policy, notes_on(estimate, practice, advice))
    evidence, thresholds = evidence_for(estimate, advice, solution), None
    if bands:
        evidence = evidence.join(bands.table())
        if advice.verdict != "keep":
            thresholds = thresholds_of(estimate, advice, allowed, bands.low)
    settings = asdict(reading) | {
        "as_of": None if as_of is None else str(as_of),
        "readings": readings,
        "day_first": day_first,
        "seed": seed,
        "discount_rate": discount_rate,
        "discount_factor": discount_factor,
        "terminal": [log.states[i] for i in np.flatnonzero(ends)] or None,
    }
    return Fit(
        advice.verdict,
        solution,
        sorted((sign * advice.intervals.cost).tolist()),
        sign * estimate.cost_of(estimate.logged_mix(practice)),
        advice.intervals.likely_saving,
        advice.intervals.saving.tolist(),
        observed,
        evidence,
        settings,
        estimate,
        allowed,
        thresholds,
    )


def _terminal_states(log: Log, terminal: Hashable | Collection[Hashable]) -> Bools:
    given = (
        [terminal]
        if isinstance(terminal, str) or not isinstance(terminal, Collection)
        else terminal
    )
    names = [] if terminal is None else list(map(str, given))
    if not names:
        return np.zeros(len(log.states), bool)
    by_number = {plain_number(state): state for state in log.states}
    names = [n if n in log.states else by_number.get(plain_number(n), n) for n in names]
    for name in set(names) - set(log.states):
        raise InputError(f"{log.source} has no state {name!r}.{did_you_mean(name, log.states)}")
    return np.array([state in names for state in log.states], bool)


def _without_terminal_stays(log: Log, terminal: Bools) -> Log:
    stays = log.stays
    priced = ~log.finished & np.any([stays.cost, stays.cost_rate, stays.end_cost], axis=0)
    for state in np.unique(log.state[priced & terminal[log.state]]):
        log = log.noting(
            f"The {log.objective} on rows in the terminal state {log.states[state]!r} is not counted. "
            f"To count it, move it to the row before, as end_{log.objective}."
        )
    return log.without(terminal[log.state], "in a terminal state")


def _without_just_begun(log: Log) -> Log:
    just_begun = ~log.finished & (log.duration == 0)
    just_begun &= sums(log.state, log.finished)[log.state] > 0  # or its cost would be lost
    return log.without(just_begun, "a unit's last row, whose stay began as the records ended")
