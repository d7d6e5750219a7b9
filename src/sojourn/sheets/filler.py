"""The rows of a table that hold no data: empty ones, repeated headers, totals and comments."""

import re
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.sheets.sheet import Column

SPREADSHEET_ERROR = re.compile(
    r"#(N/A|NV|NAME\?|(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC|WERT|BEZUG|ZAHL)!)"
)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?|```\w*", re.IGNORECASE)


class Comments(NamedTuple):
    rows: Bools
    doubtful: Bools
    """The rows whose # may begin either a comment or a label."""


def filler(first: Column, known: list[Column], required: list[Column]) -> Bools:
    empty = np.all([column.blank() for column in known], axis=0)
    repeated = np.all([column.holds(column.heading) for column in known], axis=0)
    rows = empty | repeated
    if (unlabelled := np.all([c.blank() for c in required if c is not first], axis=0)).any():
        rows |= unlabelled & first.where(_TOTAL.fullmatch)
    return rows


def comments(first: Column, known: dict[str, Column], required: list[Column]) -> Comments:
    """Rows that start with #, unless the table shows that to be part of a label, as in pump #2."""
    marked = {t for t in first.texts if t[:1] == "#" and not SPREADSHEET_ERROR.fullmatch(t)}
    if not marked:
        return Comments(*np.zeros((2, len(first.codes)), bool))
    whole = ~np.any([column.blank() for column in required], axis=0)
    # A log's last row for work order #1005 may lack its action.
    filled = sum(~column.blank() for column in known.values())
    whole |= first.where(lambda text: text[1:].isdigit()) & (filled > 1)
    leading = {first.texts[code] for code in np.unique(first.codes[whole])} - {first.heading}
    elsewhere: set[str] = set()
    for name, other in (("state", "next_state"), ("next_state", "state")):
        if known.get(name) is first and other in known:
            elsewhere = set(known[other].texts)
    labels = marked & elsewhere
    if leading <= marked:  # nothing but comments would be no table
        labels |= {text for text in leading if not _has_space_after_hash(text)} or leading
    plain = leading - marked
    numbered = [text[:1].isdigit() for text in plain]
    holds_labels = any(known.get(name) is first for name in ("state", "action", "unit"))

    def is_comment(text: str) -> bool | None:
        if text in labels:
            return False
        bare = text[1:]
        if text not in leading or _has_space_after_hash(text) or bare in plain or bare in elsewhere:
            return True
        if not bare[0].isdigit():
            return False if labels else None
        if not any(numbered):
            return False
        return True if all(numbered) and not holds_labels else None

    verdicts = {text: is_comment(text) for text in marked}
    return Comments(
        first.where(verdicts.get), first.where(lambda text: verdicts.get(text, False) is None)
    )


def _has_space_after_hash(text: str) -> bool:
    return not text.lstrip("#")[:1].strip()
