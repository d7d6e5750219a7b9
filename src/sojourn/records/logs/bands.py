"""Groups readings into bands, each of which becomes one state.

Bands are narrow, so that the units in one are alike, and one begins where an action was first taken.
An action that renews a unit leads to the same place from any reading, so its stays are pooled
across bands, except where its cost or time is shown to differ. A band in which it was not taken then
borrows that pool, if it was taken at a less worn reading and units were still running in this band.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sojourn.core.arrays import Floats, Ints
from sojourn.records.logs.log import FEWEST_STAYS, UNFINISHED, Log, groups_of
from sojourn.records.logs.readings import Readings, commonest_action, rank_correlation

_MOST_BANDS = 40
_FEWEST_IN_A_BAND = 20
_FAILURES_AT_THE_END = 10
_AMPLE = 200
"""A reading with this many stays needs no band."""
_MOST_STEPS = 500
"""Up to this many distinct readings are a discrete scale, so band edges fall on observed readings."""
_CLEAR_SPLIT, _MATERIAL_SPLIT, _DEEPEST_SPLIT = 15.0, 0.02, 4


@dataclass(frozen=True)
class Bands:
    """The bands of readings, which are the first states of the banded log, in order."""

    low: Floats
    high: Floats
    direction: float
    """1 if readings rise with wear, and -1 if they fall."""
    running: int
    """The action that lets a unit run on."""
    format: str
    labels: list[str]
    """The states of the log as it was read."""
    state_of: Ints
    """For each of `labels`, the index in `names` of the state that it became."""
    names: list[str]
    numbers: Ints
    """Each band's index in `names`."""
    borrowed: Ints
    """Each column is a state, an action that was not taken there, and the pool that stands in for it."""

    def keeping(self, states: Ints) -> "Bands":
        """The bands of a log that has only these states, renumbered."""
        kept = states[states < len(self.low)]
        borrowed = self.borrowed[:, np.isin(self.borrowed[0], kept)]
        borrowed[0] = kept.searchsorted(borrowed[0])
        return replace(
            self, low=self.low[kept], high=self.high[kept], numbers=kept, borrowed=borrowed
        )

    @property
    def most_worn(self) -> int:
        return len(self.low) - 1 if self.direction > 0 else 0

    def table(self) -> pd.DataFrame:
        names = [self.names[number] for number in self.numbers]
        return pd.DataFrame({"from": self.low, "to": self.high}, names)


def banded(log: Log, readings: Readings) -> tuple[Log, Bands]:
    sizes = readings.sizes
    is_reading, reading = np.isfinite(sizes), sizes[log.state]
    running = commonest_action(log, sizes)
    steps = (sizes[log.target] - reading)[log.finished & (log.action == running)]
    direction = -1.0 if np.nansum(np.sign(steps)) < 0 else 1.0
    among = np.flatnonzero(np.isfinite(reading))
    taken = {int(log.action[among[g[0]]]): among[g] for g in groups_of(log.action[among])}
    splits = {
        action: _cost_splits(log, stays[log.finished[stays]], reading)
        for action, stays in taken.items()
        if action != running and _renews(log, stays, direction * sizes)
    }
    values = np.unique(sizes[is_reading])
    cut_points = [at for cuts in splits.values() for at in cuts]
    for action, stays in taken.items():
        below, above = reading[stays].min(), np.nextafter(reading[stays].max(), np.inf)
        if len(stays) >= FEWEST_STAYS:
            cut_points += (
                [below, above] if action == running else [below if direction > 0 else above]
            )
    worn_end = _last_band_start(log, taken[running], direction * sizes) * direction
    low = _lower_edges(values, np.sort(reading[among]), cut_points, worn_end, direction)

    state_of = np.where(
        is_reading, low.searchsorted(sizes, "right") - 1, len(low) + np.cumsum(~is_reading) - 1
    )
    state, actions = state_of[log.state], len(log.actions)
    pool, borrowed = state * actions + log.action, [np.zeros((3, 0), int)]
    first_free = (state_of.max() + 1) * actions
    still_running = np.unique(state[taken[running]])
    for action, cuts in splits.items():
        own = state[taken[action]]
        shared = first_free + np.searchsorted(cuts, values[values.searchsorted(low)], "right")
        pool[taken[action]], first_free = shared[own], first_free + len(cuts) + 1
        more_worn = still_running[direction * still_running > (direction * own).min()]
        borrowed.append(np.array([more_worn, np.full_like(more_worn, action), shared[more_worn]]))

    names, high = _band_names(log.states, sizes, state_of)
    target = np.where(log.finished, state_of[log.target], UNFINISHED)
    bands = Bands(
        low,
        high,
        direction,
        running,
        readings.format,
        log.states,
        state_of,
        names,
        np.arange(len(low)),
        np.hstack(borrowed),
    )
    return replace(log, states=names, state=state, target=target, pool=pool), bands


def _renews(log: Log, stays: Ints, wear: Floats) -> bool:
    """Whether these stays lead to little wear, wherever they began."""
    stays = stays[log.finished[stays]]
    if len(stays) < FEWEST_STAYS:
        return False
    before, after = wear[log.state[stays]], wear[log.target[stays]]
    little = min(np.nanquantile(wear[log.state], 0.5), np.quantile(before, 0.2))
    follows = rank_correlation(before, np.nan_to_num(after, nan=np.inf))
    # Noise scatters even a new unit's readings, so it is enough that most are among the lowest.
    among_lowest = np.median(after) <= np.nanquantile(wear[log.state], 0.25) < np.median(before)
    is_new = among_lowest or (after >= little).mean() <= 0.1
    return is_new and abs(follows) < max(0.3, 2 / np.sqrt(len(stays)))


def _cost_splits(log: Log, stays: Ints, reading: Floats) -> list[float]:
    """The readings from which the stays' cost or duration differs, as a regression tree finds them."""
    stays = stays[np.argsort(reading[stays], kind="stable")]

    def split(at: Floats, outcomes: Floats, depth: int) -> list[float]:
        count = len(at)
        if not depth or count < 2 * FEWEST_STAYS:
            return []
        before, centred = np.arange(1, count), outcomes - outcomes.mean(axis=1, keepdims=True)
        gap = centred.cumsum(axis=1)[:, :-1] * count / (before * (count - before))
        between = gap**2 * before * (count - before) / count
        within = (centred**2).sum(axis=1, keepdims=True) - between
        shown = between * (count - 2) > _CLEAR_SPLIT * within
        shown &= np.abs(gap) > _MATERIAL_SPLIT * np.abs(outcomes).mean(axis=1, keepdims=True)
        shown &= (np.diff(at) > 0) & (np.minimum(before, count - before) >= FEWEST_STAYS)
        if not shown.any():
            return []
        explained = np.divide(between, between + within, np.zeros_like(between), where=shown)
        cut = int(explained.max(axis=0).argmax()) + 1
        lower = split(at[:cut], outcomes[:, :cut], depth - 1)
        return [*lower, float(at[cut]), *split(at[cut:], outcomes[:, cut:], depth - 1)]

    return split(reading[stays], np.array([log.paid[stays], log.duration[stays]]), _DEEPEST_SPLIT)


def _last_band_start(log: Log, running: Ints, wear: Floats) -> float:
    """The wear at which the last band begins.

    That band stands for all wear beyond the log, so it must hold some failures and some stays that go on.
    """
    fails = running[log.finished[running] & np.isnan(wear[log.target[running]])]
    before, after = wear[log.state], np.nan_to_num(wear[log.target], nan=-np.inf)
    returns = np.flatnonzero(log.finished & (after < before))
    goes_on = running[log.finished[running] & (after >= before)[running]]
    latest = before[goes_on].max() if len(goes_on) else np.inf
    for stays, count in ((fails, min(_FAILURES_AT_THE_END, 1 + len(fails) // 3)), (returns, 1)):
        if len(stays):
            return float(min(np.sort(before[stays])[-count], latest))
    return np.inf


def _lower_edges(
    values: Floats, taken_at: Floats, cut_points: list[float], worn_end: float, direction: float
) -> Floats:
    """Each band's lowest reading, from the sorted distinct `values` and the stays' sorted `taken_at`."""
    if len(values) <= _MOST_BANDS:
        wanted = values
    else:
        # Halfway between equal counts and equal widths, since the worn end has few stays and matters most.
        shares = np.linspace(0.001, 0.999, 1000)
        at = np.quantile(taken_at, shares)
        progress = (shares + (at - at[0]) / (np.ptp(at) or 1)) / 2
        wanted = _rounded(
            np.unique(np.interp(np.arange(1, _MOST_BANDS) / _MOST_BANDS, progress, at))
        )
    if len(values) <= _MOST_STEPS:
        counts = taken_at.searchsorted(values, "right") - taken_at.searchsorted(values)
        wanted = np.r_[wanted, values[(counts >= _AMPLE) & (values % 1 == 0).all()]]
        wanted = values[values.searchsorted(wanted[wanted <= values[-1]])]
    wanted = wanted[wanted <= worn_end] if direction > 0 else wanted[wanted > worn_end]
    places = taken_at.searchsorted(cut_points)
    forced = taken_at[places[np.minimum(places, len(taken_at) - places) >= FEWEST_STAYS]]
    edges = np.array(sorted({values[0], *forced}))
    for edge in np.unique(wanted[wanted > values[0]]):
        place = edges.searchsorted(edge)
        around = taken_at.searchsorted([edges[place - 1], edge, np.r_[edges, np.inf][place]])
        if np.diff(around).min() >= _FEWEST_IN_A_BAND:
            edges = np.insert(edges, place, edge)
    return edges


def _rounded(edges: Floats) -> Floats:
    """The edges with no more digits than their spacing needs, so that a threshold is easy to say."""
    if len(edges) < 2:
        return edges
    digits = -np.floor(np.log10(np.gradient(edges) / 1.5)).astype(int)
    return np.array(list(map(round, edges.tolist(), digits.tolist())))


def _band_names(labels: list[str], sizes: Floats, state_of: Ints) -> tuple[list[str], Floats]:
    """Each new state's name, and each band's highest reading."""
    names, high = [], []
    for members in groups_of(state_of):
        least, most = members[sizes[members].argmin()], members[sizes[members].argmax()]
        names.append(labels[least] if least == most else f"{labels[least]} to {labels[most]}")
        high.append(sizes[most])
    return names, np.array(high)[np.isfinite(high)]
