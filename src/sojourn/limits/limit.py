"""A limit on a measure, as in `down<=0.01`."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import folded
from sojourn.model.smdp import SMDP
from sojourn.sheets.numbers import AMBIGUOUS_NUMBER

MAX_LIMITS = 20
_LIMIT = re.compile(r"([^<>=≤≥]+?)\s*(<=?|>=?|≤|≥)\s*([-+\d.,eE]+)\s*(%)?")


class Limit(NamedTuple):
    measure: str
    sign: int
    """1 for at most, and -1 for at least."""
    bound: float

    def __str__(self) -> str:
        return f"{self.measure} {'<=' if self.sign > 0 else '>='} {self.bound:.12g}"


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
            '"down<=0.01" or "served>=95%". On the command line it needs the quotes.'
        )
    return Limit(parts[1], 1 if parts[2][0] in "<≤" else -1, bound / 100 if parts[4] else bound)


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
