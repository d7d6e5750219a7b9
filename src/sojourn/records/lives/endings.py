"""How each life in a table ended, from its `failed` cell and from its place among the other rows."""

import re

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import folded
from sojourn.records.lives.lives import Ending
from sojourn.sheets.header import key_of
from sojourn.sheets.sheet import Sheet

UNKNOWN = -1
_YES, _NO = "1 yes y true t ja j oui si sí sim wahr vrai", "0 no n false nein non não falsch faux"
_WORDS = {
    Ending.FAILED: f"{_YES} failed failure fail fault broken broke breakdown dead died death "
    "event corrective cm unplanned",
    Ending.UNSTATED: f"{_NO} s c suspended suspension susp censored rightcensored survived "
    "unfailed notfailed nofailure",
    Ending.PLANNED: "planned preventive preventative pm scheduled",
    Ending.RUNNING: "running stillrunning inservice working operating operational active alive ok",
    Ending.WITHDRAWN: "retired sold decommissioned withdrawn lost",
}
_ENDING_OF = {word: ending for ending, words in _WORDS.items() for word in words.split()}
_ZERO_OR_ONE = re.compile(r"([01])[.,]0*")
_MEANS_UNFAILED = re.compile(r"censor|^cens$|suspen|surviv|running|alive|inservice|active|working")


def read_endings(sheet: Sheet) -> Ints:
    """Each row's `Ending`, or UNKNOWN for an empty cell."""
    column = sheet["failed"]
    words = {_word(text) for text in column.texts}
    if _MEANS_UNFAILED.search(key_of(column.heading)) and words & set(_YES.split()):
        raise InputError(
            f"{sheet.source}: under {column.heading!r}, yes or 1 may mean that the unit did not fail. "
            "Give a column headed failed, with yes for a failure and no otherwise."
        )
    # F is false beside T, and a failure beside S. Replaced is planned only beside a word for failure.
    meaning = _ENDING_OF | {"f": Ending.UNSTATED if "t" in words else Ending.FAILED}
    if any(meaning.get(word) == Ending.FAILED for word in words):
        meaning["replaced"] = Ending.PLANNED

    def parse(text: str) -> int:
        if text and _word(text) not in meaning:
            raise InputError(
                f"{text!r} does not say whether the life ended in a failure. Write yes or no, 1 or 0, "
                "or one of failed, planned and running."
            )
        return meaning[_word(text)] if text else UNKNOWN

    return np.array(sheet.parsed("failed", parse), np.int8)[column.codes]


def _word(text: str) -> str:
    number = _ZERO_OR_ONE.fullmatch(text)
    return number[1] if number else re.sub(r"(?<=[a-z])[ _-](?=[a-z])", "", folded(text))


def settled_by_order(ending: Ints, unit: Ints, entry: Floats, age: Floats) -> Ints:
    """Of a unit's censored lives, the latest is running and the others were replaced as planned.

    Where the order of the rows does not show which is the latest, they stay unstated.
    """
    order = np.argsort(unit, kind="stable")
    unit, unfailed = unit[order], ending[order] != Ending.FAILED
    first, last = np.diff(unit, prepend=-1) != 0, np.diff(unit, append=-1) != 0
    if (first & last).all():
        return ending
    # A unit that fails gets a new life, so the latest of its lives is nearly always unfailed.
    forwards, backwards = (unfailed[end & ~(first & last)].mean() for end in (last, first))
    if max(forwards, backwards) < 0.95:
        return ending
    if backwards > forwards:
        order, last = order[::-1], first[::-1]
    goes_on: Bools = (np.roll(entry[order], -1) == age[order]) & (age[order] > 0)
    implied = np.where(last, Ending.RUNNING, np.where(goes_on, Ending.WITHDRAWN, Ending.PLANNED))
    settled = ending.copy()
    settled[order] = np.where(ending[order] == Ending.UNSTATED, implied, ending[order])
    return settled
