"""Numbers as people write them: 0,5 and 1/3, 25% and $1,200.50.

`1,200` and `1.200` mean different things in different countries. The sheet's other numbers settle
which; where they do not, the number is refused.
"""

import math
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from unicodedata import normalize

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.sheets.sheet import Column, Sheet

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ .,'])(?:\d{2,3}\1)*\d{3}(?:(?!\1)([.,])\d*)?")
_DIGITS = re.compile(r"\d[\d.,]*\d")
_FULL_WIDTH = re.compile(r"[-+.,\d．，－＋％]+")
_TYPOGRAPHY = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ", "$€£¥₹")
_NO_CENTS = re.compile(r"(?<=\d)([.,])[-–—]{1,2}(?!\d)")
_CODES = "EUR", "USD", "GBP", "CHF", "SEK", "NOK", "DKK"
_CODE = re.compile(rf"^({'|'.join(_CODES)})|({'|'.join(_CODES)})$")
_SIGNS = {"€": "EUR", "$": "USD", "£": "GBP", "¥": "JPY", "₹": "INR"}


def currencies(text: str) -> set[str]:
    return {_SIGNS.get(name, name) for name in (*_SIGNS, *_CODES) if name in text}


def currency_as_written(words: set[str]) -> str | None:
    """A sign is kept as it is, since $ may be any dollar."""
    return next((name for name in (*_CODES, *_SIGNS) if name in words), None)


def _with_cents(text: str) -> str:
    """A price in whole units, 1.200,- is 1.200,00."""
    return _NO_CENTS.sub(r"\g<1>00", text)


class NumberReader:
    """Parses a sheet's numbers. The `evidence` columns show which decimal mark it uses."""

    def __init__(self, sheet: Sheet, evidence: Iterable[Column]) -> None:
        self.sheet, self.evidence = sheet, list(evidence)

    def column(self, name: str, parse: Callable[[str], float] | None = None) -> Floats:
        """A column's numbers, with NaN for its empty cells."""
        parse = parse or self.parse
        distinct = self.sheet.parsed(name, lambda text: parse(text) if text else math.nan)
        return np.array(distinct)[self.sheet[name].codes]

    def parse(self, text: str) -> float:
        value = self._value(text)
        if not math.isfinite(value):
            raise InputError(f"{text!r} is not a finite number. Write one such as 0.25 or 1/4.")
        return value

    def parameter(self, text: str) -> float:
        """A distribution's parameter. It is text even in a workbook, so that alone is no ambiguity."""
        plain = self.sheet.separator is None and _PLAIN.fullmatch(text)
        return float(text) if plain and "," not in self._decimal_marks else self.parse(text)

    def _value(self, text: str) -> float:
        if _PLAIN.fullmatch(text) and (
            not AMBIGUOUS_NUMBER.fullmatch(text) or text in self.sheet.exact
        ):
            return float(text)
        if len(text) > 100:
            return math.nan
        bare = _CODE.sub("", _with_cents(text)).translate(_TYPOGRAPHY).strip()
        if _FULL_WIDTH.fullmatch(bare):
            bare = normalize("NFKC", bare)
        if re.fullmatch(r"\d(.*[\d%])? *-", bare):  # SAP's minus
            return -self._value(bare[:-1].strip())
        if bare.endswith("%"):
            return self._value(bare[:-1].strip()) / 100
        if bare.startswith("(") and bare.endswith(")"):  # accountants' minus
            return -self._value(bare[1:-1].strip())
        if fraction := re.fullmatch(r"([-+]?)(?:(\d+) +)?([\d.,]+) */ *([\d.,]+)", bare):
            sign, whole, above, below = fraction.groups()
            size = int(whole or 0) + self._value(above) / (self._value(below) or math.nan)
            return -size if sign == "-" else size
        if doubtful := AMBIGUOUS_NUMBER.fullmatch(bare):
            mark = doubtful[1]
            bare = bare.replace(mark, "." if self._is_decimal(mark, text) else "")
        elif grouped := _GROUPED.fullmatch(bare):
            bare = bare.replace(grouped[1], "")
        bare = bare.replace(",", ".")
        return float(bare) if _PLAIN.fullmatch(bare) else math.nan

    def _is_decimal(self, mark: str, text: str) -> bool:
        marks, separator = self._decimal_marks, self.sheet.separator
        if len(marks) == 1:
            return mark in marks
        if not marks and (separator, mark) == (",", "."):
            return True
        raise InputError(
            f"{text!r} is ambiguous: {mark!r} may be a decimal mark or a thousands separator. "
            f"Write {text.replace(mark, '')} or {text}0."
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks of the unambiguous numbers. A workbook's numeric cells are no evidence."""
        marks = set()
        for column in self.evidence:
            typed = (
                text for text in column.texts if text not in self.sheet.exact and ":" not in text
            )
            for digits in _DIGITS.findall(_with_cents("\n".join(typed))):
                if AMBIGUOUS_NUMBER.fullmatch(digits):
                    continue
                if grouped := _GROUPED.fullmatch(digits):
                    marks.add("," if grouped[1] == "." else ".")
                else:
                    marks.update(mark for mark in ".," if mark in digits)
        return marks
