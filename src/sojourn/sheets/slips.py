"""Numbers that a comma has cut in two, as when 1,200 is typed without quotes."""

import re
from itertools import pairwise

import numpy as np

from sojourn.arrays import Bools, Ints
from sojourn.errors import InputError
from sojourn.sheets.sheet import Column, Sheet

_THOUSANDS = re.compile(r"[-+($€£¥₹]*[1-9]\d{0,2}"), re.compile(r"\d{3}(\.\d+)?[ )€]*")
_DECIMAL = re.compile(r"[-+($€£¥₹]*\d+"), re.compile(r"\d+[ )€%]*")
_PADDED = re.compile(r"^0\d\d(\.\d+)?$", re.MULTILINE)
_FOR_WORDS = re.compile(r"|(note|comment|remark|description)s?", re.IGNORECASE)
_LABELS = ("state", "action", "next_state", "unit")


def refuse_cut_numbers(sheet: Sheet, columns: list[Column], widths: Ints) -> None:
    """The second half pushes an empty cell off the row, or lands where no number belongs.

    `columns` are all of the file's, in order; `widths` counts each row's cells.
    """
    names = {id(column): name for name, column in sheet.columns.items()}
    amounts = {key for key, name in names.items() if name not in _LABELS}
    pairs = [(left, right) for left, right in pairwise(columns) if id(left) in amounts]
    if (long := widths > len(columns)).any():
        # A separator at the end of every row is harmless.
        longer, thousands = long & (widths > widths.min()), [_halves(*p, _THOUSANDS) for p in pairs]
        always = np.any(thousands, axis=0).all()
        for pair, cut in zip(pairs, thousands, strict=True):
            _refuse(sheet, *pair, cut & (long if always else longer))
        for column in columns if longer.any() else []:
            if id(column) in amounts:  # whoever wrote a decimal point wrote no decimal comma
                longer &= ~column.where(lambda text: "." in text)
        for pair in pairs if longer.any() else []:
            _refuse(sheet, *pair, _halves(*pair, _DECIMAL) & longer)
    for left, right in pairs:
        if id(right) in amounts and _PADDED.search("\n".join(right.texts)):
            _refuse(sheet, left, right, _halves(left, right, (_THOUSANDS[0], _PADDED)))
        elif id(right) not in names and _FOR_WORDS.fullmatch(right.heading):
            _refuse(sheet, left, right, _halves(left, right, _THOUSANDS))


def _halves(left: Column, right: Column, patterns: tuple[re.Pattern[str], ...]) -> Bools:
    return left.where(patterns[0].fullmatch) & right.where(patterns[1].fullmatch)


def _refuse(sheet: Sheet, left: Column, right: Column, cut: Bools) -> None:
    if cut.any():
        place = cut.argmax()
        number = ",".join(column.texts[column.codes[place]] for column in (left, right))
        raise InputError(
            f"{sheet.where(place)}: {number} may be one number or two cells. If it is one, put quotes "
            "around it. If not, give the row as many cells as the header, and plain numbers."
        )
