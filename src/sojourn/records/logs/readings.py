"""Whether a log's states are readings or ages, and their numeric values if so.

Numbers may be mere codes. They count as readings if there are many and each is correlated with the one
before, or if they rise like a clock.
"""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.records.logs.log import Log
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Sheet

_WITH_A_NUMBER = re.compile(r"(\D*?)((?:(?<!\w)[-+])?\.?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)(\D*)")
_PLAIN = r"\d+(?:\.\d+)?"
_RANGE = re.compile(
    rf"\D*(?P<low>{_PLAIN})[a-zA-Z]* ?(?:[-–]|to|\.\.|, ) ?(?P<high>{_PLAIN})(?P<after>\D*)"
)
_FROM = re.compile(
    rf"\D*?(?=[>≥]|\b(?:over|above)\b|[\d.]+\D*(?:\+|more|over))\D*(?P<low>{_PLAIN})\D*"
)
_BELOW = re.compile(rf"\D*(?:[<≤]|\b(?:under|below)\b)\D*{_PLAIN}\D*")
_UNIT_IN_A_HEADING = re.compile(r"[(\[]([^\d()\[\]{}]{1,8})[)\]]\s*$")
_FEWEST_READINGS, _FEWEST_AGES = 10, 4
_FOLLOWS_IF_WHOLE, _FOLLOWS = 0.7, 0.3
"""The least rank correlation between one reading and the next. Whole numbers are more often codes."""
_TOO_MANY_FOR_CODES = 100


class Readings(NamedTuple):
    sizes: Floats
    """Each state's reading, or NaN for a state such as `failed`."""
    format: str
    """How the log writes a reading, as in `{}k`."""


def readings_of(sheet: Sheet, log: Log, wanted: bool | None) -> Readings | None:
    """The states as readings, or None. If `wanted` is None, the log must show that they are readings."""
    if wanted is False:
        return None
    readings = _numbers_in(sheet, log.states)
    count = np.isfinite(readings.sizes).sum()
    if wanted and count < 2:
        raise InputError(
            f"{log.source}: --readings needs states that are numbers, and it has none."
        )
    plausible = count >= max(_FEWEST_AGES, len(log.states) / 2)
    return readings if wanted or (plausible and _is_a_scale(log, readings.sizes)) else None


def _numbers_in(sheet: Sheet, states: list[str]) -> Readings:
    """The number in each label that has the commonest words around it, and NaN for the others."""
    matches = [_WITH_A_NUMBER.fullmatch(state[:100]) for state in _lower_ends(states)]
    words = Counter(match.group(1, 3) for match in matches if match).most_common(1)
    around = words[0][0] if words else ("", "")
    numbers = NumberReader(sheet, sheet.columns.values())

    def size(match: re.Match[str] | None) -> float:
        try:
            return numbers.parse(match[2]) if match and match.group(1, 3) == around else math.nan
        except InputError:
            return math.nan

    unit = _UNIT_IN_A_HEADING.search(sheet["state"].heading)
    written = f"{{}} {unit[1]}" if unit and not any(around) else "{}".join(around)
    return Readings(np.array(list(map(size, matches))), written)


def _lower_ends(states: list[str]) -> list[str]:
    """`20-40 days` as `20 days`, if such ranges do not overlap. An open one starts where they stop."""
    ranges = {state: found for state in states if (found := _RANGE.fullmatch(state[:100]))}
    ends = np.array(sorted((float(each["low"]), float(each["high"])) for each in ranges.values()))
    if len(ranges) < _FEWEST_AGES - 1 or (np.diff(ends.ravel()) < 0).any():
        return states
    written = next(iter(ranges.values()))["after"].rstrip(")]")

    def lower_end(state: str) -> str:
        if found := ranges.get(state) or _FROM.fullmatch(state[:100]):
            return found["low"] + written
        return f"0{written}" if _BELOW.fullmatch(state[:100]) else state

    return list(map(lower_end, states))


def _is_a_scale(log: Log, sizes: Floats) -> bool:
    steps = log.finished & (log.action == commonest_action(log, sizes))
    before, after = sizes[log.state[steps]], sizes[log.target[steps]]
    follows = rank_correlation(before, after)
    if np.isfinite(sizes).sum() < _FEWEST_READINGS:
        return follows > 1 - 1e-9 and bool((after > before)[np.isfinite(after - before)].all())
    if not np.nansum(sizes % 1):
        return follows >= _FOLLOWS_IF_WHOLE
    if any("," in state for state in log.states):
        # `3,6` may be two numbers, and then the first often changes alone.
        moved = np.abs(np.trunc(after) - np.trunc(before)) > 0
        if 4 * np.isclose(after % 1, before % 1)[moved].sum() > moved.sum():
            return False
    return follows >= _FOLLOWS or np.isfinite(sizes).sum() >= _TOO_MANY_FOR_CODES


def commonest_action(log: Log, sizes: Floats) -> int:
    """The action taken most at readings, which is assumed to be the one that lets a unit run on."""
    return int(np.bincount(log.action, np.isfinite(sizes[log.state])).argmax())


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's correlation over the pairs without a NaN, or 0 if either is constant."""
    both = pd.DataFrame({"first": first, "second": second})
    return float(np.nan_to_num(both.corr("spearman").iloc[0, 1]))
