"""A limit on a measure, as in `down<=0.01`, `failures<=2/year` or `lost/calls<=5%`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import folded
from sojourn.core.units import time_in
from sojourn.model.smdp import SMDP
from sojourn.sheets.numbers import AMBIGUOUS_NUMBER

MAX_LIMITS = 20
Amount = TypeVar("Amount", float, Floats)
_LIMIT = re.compile(
    r"([^<>=≤≥]+?)\s*(<=?|>=?|≤|≥)\s*([-+\d.,eE]+)\s*(%)?(?:\s*(?:/|per |an? )\s*([a-zA-Z]+))?"
)


class Limit(NamedTuple):
    measure: str
    sign: int
    """1 for at most, and -1 for at least."""
    bound: float
    period: str | None = None
    """The unit of time that the bound is given per, if it is not the model's."""
    whole: str | None = None
    """The measure of which this one is bounded as a share."""

    def __str__(self) -> str:
        period = f"/{self.period}" if self.period else ""
        return f"{self.subject} {'<=' if self.sign > 0 else '>='} {self.bound:.12g}{period}"

    @property
    def subject(self) -> str:
        return f"{self.measure}/{self.whole}" if self.whole else self.measure

    def in_terms_of(self, model: SMDP, criterion: Criterion) -> "Limit":
        """With the model's own spelling and unit of time."""
        part, slash, whole = (each.strip() for each in self.measure.partition("/"))
        if slash and folded(self.measure) not in map(folded, model.measures):
            limit = self._replace(
                measure=measure_named(model, part), whole=measure_named(model, whole)
            )
        else:
            limit = self._replace(measure=measure_named(model, self.measure))
        if self.period is None:
            return limit
        if criterion.name != "average" or limit.whole:
            raise InputError(
                f"In the limit {self}, only a long-run average can be per {self.period}."
            )
        periods = time_in(f"1 {self.period}", model.time_unit, f"In the limit {self}, the period")
        return limit._replace(bound=self.bound / periods, period=None)

    @property
    def ceiling(self) -> float:
        """What the `load` may come to."""
        return 0.0 if self.whole else self.sign * self.bound

    def load(self, amount_of: Callable[[str], Amount]) -> Amount:
        """A sum of measures. For a share, that is part - bound × whole."""
        if self.whole:
            return self.sign * (amount_of(self.measure) - self.bound * amount_of(self.whole))
        return self.sign * amount_of(self.measure)

    def value(self, measures: Mapping[str, float]) -> float:
        if not self.whole:
            return measures[self.measure]
        return measures[self.measure] / (measures[self.whole] or math.nan)

    def is_broken_by(self, measures: Mapping[str, float]) -> bool:
        return self.sign * (self.value(measures) - self.bound) > 1e-7 * abs(self.bound)


def parse_limits(given: str | Iterable[str]) -> list[Limit]:
    texts = list(given) if isinstance(given, list | tuple | set) else [given]
    if len(texts) > MAX_LIMITS:
        raise InputError(f"There are {len(texts)} limits, and at most {MAX_LIMITS} can be solved.")
    return list(map(_parsed, texts))


def _parsed(text: object) -> Limit:
    parts = _LIMIT.fullmatch(text.strip()) if isinstance(text, str) else None
    if parts and "," in parts[3] and AMBIGUOUS_NUMBER.fullmatch(parts[3]):
        raise InputError(f"The limit {text!r} is ambiguous. Write its number without a comma.")
    try:
        bound = float(parts[3].replace(",", ".")) if parts else math.nan
    except ValueError:
        bound = math.nan
    if not (parts and math.isfinite(bound)):
        raise InputError(
            f"The limit {text!r:.80} cannot be read. Write a measure, <= or >=, and a number, such as "
            '"down<=1%" or "lost/calls<=5%". On the command line it needs the quotes.'
        )
    return Limit(
        parts[1], 1 if parts[2][0] in "<≤" else -1, bound / 100 if parts[4] else bound, parts[5]
    )


def measure_named(model: SMDP, name: str) -> str:
    """As the model spells it."""
    alike = [each for each in model.measures if folded(each) == folded(name)]
    if name in alike or len(alike) == 1:
        return name if name in alike else alike[0]
    if not model.measures:
        raise InputError(
            f"{model.source} has no measures, so none is named {name!r}. Add a column measure:{name} "
            f"or measure_rate:{name}, or in Python give measures= or measure_rates=."
        )
    raise InputError(
        f"{model.source} has no measure {name!r}.{did_you_mean(name, model.measures)} "
        f"Its measures are: {', '.join(model.measures)}."
    )
