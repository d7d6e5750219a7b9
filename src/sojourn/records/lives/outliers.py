"""Times so far from all the others that they would give lives of false length."""

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.core.errors import InputError
from sojourn.sheets.sheet import Sheet

_ENOUGH_TO_JUDGE = 50


def refuse_outlying_times(
    sheet: Sheet, ticks: np.ndarray, renews: Bools, *, end_given: bool
) -> None:
    """One mistyped year at the end would lengthen every unit's last life."""
    if len(ticks) < _ENOUGH_TO_JUDGE:
        return
    order = ticks.argsort()
    few = 1 + len(order) // 100
    span = ticks[order[-1 - few]] - ticks[order[few]]
    late_gaps = np.diff(ticks[order[-1 - few :]])
    if not end_given and span and late_gaps.max() > span:
        row = order[late_gaps.argmax() - few]
        raise InputError(
            f"{sheet.where(row)}: {sheet['time'].text(row)} is long after nearly all other rows, and "
            "every unit would count as running until then. Give --as-of, the time at which the "
            "records stop."
        )
    early = renews & (ticks[order[few]] - ticks > 10 * span)
    if span and early.any():
        raise InputError(
            f"{sheet.where(early.argmax())}: {sheet['time'].text(early.argmax())} is long before "
            "nearly all other rows. Correct it, or empty the cell if the time is unknown."
        )
