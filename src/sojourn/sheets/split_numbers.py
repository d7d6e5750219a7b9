"""Numbers that a comma has split in two, as when 1,200 is typed without quotes."""

import re
from itertools import pairwise

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.sheets.header import FOR_WORDS
from sojourn.sheets.sheet import Column, Sheet

_THOUSANDS = re.compile(r"[-+($€£¥₹]*[1-9]\d{0,2}"), re.compile(r"\d{3}(\.\d+)?[ )€]*")
_DECIMAL = re.compile(r"[-+($€£¥₹]*\d+"), re.compile(r"\d+[ )€%]*")
_PADDED = re.compile(r"^0\d\d(\.\d+)?$", re.MULTILINE)
_PRICED = re.compile(r"[-+(]*[$€£¥₹]-?[1-9]\d{0,2}")
_LABELS = ("state", "action", "next_state", "unit", "type", "failed")

_Pair = tuple[Column, Column]


def refuse_split_numbers(sheet: Sheet, columns: list[Column], widths: Ints) -> None:
    """Detect a split by its second half, which pushes an empty cell off the row or lands out of place.

    `columns` are all of the file's, in order; `widths` counts each row's cells.
    """
    names = {id(column): name for name, column in sheet.columns.items()}
    amounts = {key for key, name in names.items() if name not in _LABELS}
    pairs = [(left, right) for left, right in pairwise(columns) if id(left) in amounts]
    money = {key for key, name in names.items() if "cost" in name or "reward" in name}
    if (long := widths > len(columns)).any():
        _refuse_in_long_rows(sheet, columns, pairs, money, long, widths > widths.min())
    _refuse_beside_short_rows(sheet, columns, pairs, amounts, widths)
    for left, right in pairs:
        if id(right) in amounts and _PADDED.search("\n".join(right.texts)):
            _refuse(sheet, left, right, _look_like_halves(left, right, (_THOUSANDS[0], _PADDED)))
        elif id(right) not in names and (not right.heading or FOR_WORDS.fullmatch(right.heading)):
            _refuse(
                sheet,
                left,
                right,
                _look_like_halves(left, right, _THOUSANDS)
                & _has_amount_if_joined(left, columns, money),
            )
        if id(right) in money and re.search("[$€£¥₹]", "".join(left.texts)):
            cut = _look_like_halves(left, right, (_PRICED, _THOUSANDS[1]))
            if not (right.where(lambda text: text[:1].isdigit() and text != "0") & ~cut).any():
                _refuse(sheet, left, right, cut)


def _refuse_in_long_rows(
    sheet: Sheet,
    columns: list[Column],
    pairs: list[_Pair],
    money: set[int],
    long: Bools,
    longer: Bools,
) -> None:
    """A separator at the end of every row is harmless, unless every row may have a split number."""
    longer = long & longer
    paid = [_has_amount_if_joined(left, columns, money) for left, _ in pairs]
    thousands = [
        _look_like_halves(*pair, _THOUSANDS) & rows for pair, rows in zip(pairs, paid, strict=True)
    ]
    always = np.any(thousands, axis=0).all()
    for pair, cut in zip(pairs, thousands, strict=True):
        _refuse(sheet, *pair, cut & (long if always else longer))
    if not longer.any():
        return
    for name, column in sheet.columns.items():
        if name not in _LABELS:  # whoever wrote a decimal point wrote no decimal comma
            longer &= ~column.where(lambda text: "." in text)
    for pair, rows in zip(pairs, paid, strict=True):
        _refuse(sheet, *pair, _look_like_halves(*pair, _DECIMAL) & longer & rows)


def _refuse_beside_short_rows(
    sheet: Sheet, columns: list[Column], pairs: list[_Pair], amounts: set[int], widths: Ints
) -> None:
    """Where rows leave off their last cells, one that has a cell more may hold a split number."""
    lengths = set(np.flatnonzero(np.bincount(widths)).tolist())
    for width in sorted(w for w in lengths if w - 1 in lengths and w <= len(columns)):
        last = columns[width - 1]
        rows = (widths == width) & ~last.blank()
        cuts = [_look_like_halves(*pair, _THOUSANDS) & rows for pair in pairs]
        always = id(last) in amounts and np.array_equal(np.any(cuts, axis=0), rows)
        for (left, right), cut in zip(pairs, cuts, strict=True):
            if always or right is last:
                _refuse(sheet, left, right, cut)


def _has_amount_if_joined(left: Column, columns: list[Column], money: set[int]) -> Bools:
    """The rows that would still have an amount, were the cell after `left` a part of it."""
    place = [id(column) for column in columns].index(id(left))
    joined = columns[: place + 1] + columns[place + 2 :]
    filled = np.zeros(len(left.codes), bool)
    for heading, column in zip(columns, joined, strict=False):
        if id(heading) in money:
            filled |= ~column.blank()
    return filled if money else ~filled


def _look_like_halves(left: Column, right: Column, patterns: tuple[re.Pattern[str], ...]) -> Bools:
    return left.where(patterns[0].fullmatch) & right.where(patterns[1].fullmatch)


def _refuse(sheet: Sheet, left: Column, right: Column, cut: Bools) -> None:
    if cut.any():
        place = cut.argmax()
        number = ",".join(column.texts[column.codes[place]] for column in (left, right))
        raise InputError(
            f"{sheet.where(place)}: {number} may be one number or two cells. If it is one, put quotes "
            "around it. If not, give the row as many cells as the header, and plain numbers."
        )
