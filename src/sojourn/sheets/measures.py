"""The units that headings name, as in `duration (1000 h)` and `cost_rate (k$/day)`.

Nothing is converted, so the headings must agree with each other and with --time-unit.
"""

import math
import re
from typing import NamedTuple

from sojourn.core.errors import InputError
from sojourn.core.units import SECONDS_IN, known_unit
from sojourn.sheets.numbers import currencies, currency_as_written
from sojourn.sheets.sheet import Sheet

_OTHER_NAMES = {
    "minute": "minuten",
    "hour": "hourly std stunde stunden heure heures hora horas",
    "day": "daily tag tage tagen jour jours día días dia dias",
    "week": "weekly woche wochen semaine semaines",
    "month": "monthly mo mth monat monate mois mes meses",
    "year": "y yearly annual annually annum jahr jahre année années año años",
    "quarter": "quarterly",
}
_UNIT_OF = {word: unit for unit, words in _OTHER_NAMES.items() for word in words.split()}
_NO_UNIT = re.compile(
    r"mean|avg|average|expected|est|estimated?|approx|total|actual|planned|fixed|law|dist\w*"
    r"|optional|time|units?|of|in|t|tu|duration"
)
_PER = re.compile(r"/|\b(?:per|pro|par|por|je)\b")
_WORD = re.compile(r"[^\W\d]+")
_MONEY = r"(?:[$€£¥₹]|eur|usd|gbp|chf|sek|nok|dkk)"
_POWER = re.compile(
    r"(?:\b1(?:\.0)?e|10\^|10\*\*)\+?(-?\d\d?)|(?<![\d.,])1((?:[ ,.']?0){2,12})(?!\d)"
)
_SCALES = {
    rf"thousand|tausend|\btsd\b|\bk\b|\b[kt]{_MONEY}|(?<![\d,.])000": 1e3,
    rf"million|\b(mio|mn)\b|10⁶|\bm ?{_MONEY}|{_MONEY} ?mm?\b": 1e6,
    r"billion|\b(bn|mrd)\b|10⁹": 1e9,
    r"hundred": 100,
    r"\b(cents?|ct|pence)\b|¢": 0.01,
    r"10⁻⁶": 1e-6,
}
_FAILURE_RATES = {"fit": 1e9, "fpmh": 1e6}
"""Units of failure rate, each with the hours over which it counts failures."""


class _Period(NamedTuple):
    size: float
    unit: str

    def agrees_with(self, other: "_Period") -> bool:
        if self.unit in SECONDS_IN and other.unit in SECONDS_IN:
            return math.isclose(*(size * SECONDS_IN[unit] for size, unit in (self, other)))
        return self == other


def settle_time_unit(sheet: Sheet, given: str | None, assumed: str | None = None) -> str | None:
    """The unit given, or named in the headings. Dates are counted in the `assumed` one by default."""
    _refuse_rates_as_lumps(sheet)
    _refuse_mixed_money(sheet)
    periods: dict[str, _Period] = {}
    for name, column in sheet.columns.items():
        # Cells such as 36:30 have their own unit, whatever the heading's.
        own = ":" in _bracketed(column.heading) or all(":" in text for text in column.texts)
        timed = name.endswith(("rate", "duration", "time")) and not (own and (given or assumed))
        if timed and (period := _period(name, column.heading)):
            periods[column.heading] = period
    # The flag may say what a word that we do not know means.
    foreign = all(size == 1 and unit not in SECONDS_IN for size, unit in periods.values())
    if (unit := given or assumed) and not (given and foreign):
        stated = _period("duration", f"({unit})") or _Period(1, unit)
        periods = {f"--time-unit {unit}": stated} | periods
    if not periods:
        return given
    (first, period), *others = periods.items()
    for heading, other in others:
        if not period.agrees_with(other):
            raise InputError(
                f"{sheet.source}: {first!r} and {heading!r} use different units of time, or names "
                "that cannot be compared. Convert to one, and name it alike."
            )
    if unit or period.size == 1:
        return unit or known_unit(period.unit)
    count = {1e3: "thousand", 1e6: "million", 1e9: "billion"}.get(round(period.size, 3))
    return f"{count or f'period of {period.size:.10g}'} {period.unit}s"


def currency_of(sheet: Sheet) -> str | None:
    """The currency of the amounts, or None if they are counted in thousands or the like."""
    columns = [each for name, each in sheet.columns.items() if "cost" in name or "reward" in name]
    headings = [_split_at_per(_plain(column.heading))[0] for column in columns]
    if any(_scale(heading) != 1 for heading in headings):
        return None
    cells = [text for column in columns for text in column.texts[:1000]]
    words = re.findall(r"[A-Z]+|\S", " ".join([*headings, *cells]).upper())
    return currency_as_written(set(words))


def _period(name: str, heading: str) -> _Period | None:
    """The time that 1 stands for in a column of durations, or that a rate is counted over."""
    text, bracketed = _plain(heading), _bracketed(heading)
    above, below = _split_at_per(text) if name.endswith(("rate", "cost", "reward")) else (text, "")
    words = _WORD.findall(below or bracketed)
    # Elsewhere in a heading, `min` or `d` may be anything.
    spelt_out = [word for word in _WORD.findall(text) if re.fullmatch(r"h|hrs?|day|.{4,}", word)]
    word = next((word for word in words + spelt_out if _unit(word)), None)
    if name == "rate" and bracketed in _FAILURE_RATES:
        return _Period(_FAILURE_RATES[bracketed], "hour")
    if not word and (below or (name == "duration" and ":" not in bracketed)):
        named = [word for word in words if not _NO_UNIT.fullmatch(word) and _scale(word) == 1]
        word = named[-1] if named and (below or len(named) == 1) else None
    if below:
        size = _scale(below) / (_scale(above) if name == "rate" else 1)
    else:
        size = 1.0 if name.endswith("_rate") else _scale(text)
    if name == "rate" and "%" in above:
        size *= 100
    if not word:
        return None if size == 1 else _Period(size, "unit")
    if size == 1 and (count := re.search(rf"(\d+(?:\.\d+)?)[ -]?{word}\b", below or bracketed)):
        size = float(count[1])
    return _Period(size, _unit(word) or word.removesuffix("s"))


def _refuse_rates_as_lumps(sheet: Sheet) -> None:
    timed = any(name in sheet for name in ("duration", "rate", "time"))
    for name, column in sheet.columns.items():
        if not name.endswith(("cost", "reward")):
            continue
        above, below = _split_at_per(_plain(column.heading))
        per_time = any(_unit(word) or word == "time" for word in _WORD.findall(below))
        periodic = any(
            word in _UNIT_OF and word.endswith(("ly", "annual")) for word in _WORD.findall(above)
        )
        if per_time or (periodic and timed):
            raise InputError(
                f"{sheet.source}: {column.heading!r} is paid once for each transition. "
                f"For an amount per unit time, name the column {name.removeprefix('end_')}_rate."
            )


def _refuse_mixed_money(sheet: Sheet) -> None:
    scales: dict[float, str] = {}
    moneys: dict[str, str] = {}
    for name, column in sheet.columns.items():
        if "cost" not in name and "reward" not in name:
            continue
        above = _split_at_per(_plain(column.heading))[0]
        if (named := currencies(above.upper())) or _scale(above) != 1:
            scales[_scale(above)] = column.heading
        moneys |= dict.fromkeys(named | currencies("\n".join(column.texts)), column.heading)
    if len(scales) > 1:
        headings = " and ".join(map(repr, scales.values()))
        raise InputError(
            f"{sheet.source}: {headings} use different units of money. Convert to one."
        )
    if len(moneys) > 1:
        places = " and ".join(f"{money} in {moneys[money]!r}" for money in sorted(moneys))
        raise InputError(f"{sheet.source} has different units of money, {places}. Convert to one.")


def _plain(heading: str) -> str:
    words = re.sub(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading[:200]).lower()
    return re.sub(r"\bp\. ?a\b|\(pa\)", " annual ", words)


def _bracketed(heading: str) -> str:
    return "".join(re.findall(r"[(\[](.*)[)\]]", _plain(heading)))


def _split_at_per(text: str) -> tuple[str, str]:
    """What comes before and after `per`."""
    above, *below = _PER.split(text, maxsplit=1)
    return above, "".join(below)


def _unit(word: str) -> str | None:
    return known_unit(word) or _UNIT_OF.get(word)


def _scale(text: str) -> float:
    scale = next((size for words, size in _SCALES.items() if re.search(words, text)), 1.0)
    if power := _POWER.search(text):
        return scale * 10.0 ** (int(power[1]) if power[1] else power[2].count("0"))
    return scale
