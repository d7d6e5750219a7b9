"""Models from arrays."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sojourn.core.arrays import Floats, Ints, offsets, owners
from sojourn.core.errors import InputError, did_you_mean
from sojourn.model.amounts import AMOUNTS, objective_of
from sojourn.model.durations import Durations, Law
from sojourn.model.measures import measures_of
from sojourn.model.rows import Rows, Stays
from sojourn.model.smdp import SMDP

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


@runtime_checkable
class _Array(Protocol):
    """A NumPy array, a pandas Series or the like, whose items all have one type."""

    def __array__(self) -> np.ndarray: ...


def from_arrays(
    transitions: Matrix,
    state_index: ArrayLike,
    duration: object,
    states: Sequence[Hashable] | None = None,
    actions: Sequence[Hashable] | None = None,
    measures: Mapping[str, ArrayLike] | None = None,
    measure_rates: Mapping[str, ArrayLike] | None = None,
    **amounts: ArrayLike | None,
) -> SMDP:
    """See `SMDP.from_arrays`. The model keeps copies, so later edits cannot undo its checks."""
    matrix = _matrix(transitions)
    n_rows, n_states = matrix.shape
    owner = _state_index(state_index, n_rows, n_states)
    states = range(n_states) if states is None else list(states)
    if len(states) != n_states or (isinstance(states, list) and len(set(states)) != n_states):
        raise InputError(f"states must be {n_states} different labels, one for each column.")

    known = [*AMOUNTS["cost"], *AMOUNTS["reward"], "measures", "measure_rates"]
    for name in amounts.keys() - known:
        raise InputError(f"from_arrays takes no {name!r}.{did_you_mean(name, known)}")
    objective = objective_of([name for name in amounts if amounts[name] is not None], "The model")
    sign = 1.0 if objective == "cost" else -1.0
    costs = [_per_row(name, amounts.get(name), n_rows, sign) for name in AMOUNTS[objective]]
    counted = measures_of(_by_name(measures, n_rows), _by_name(measure_rates, n_rows), n_rows)
    stays = Stays(_durations(duration, n_rows), *costs, measures=counted)
    target = matrix.indices.astype(np.int32, copy=False)
    rows = Rows(matrix.indptr.astype(np.int64), target, matrix.data, stays).checked(
        lambda row: f"Row {row} of transitions (state {states[owner[row]]!r})"
    )

    order: Ints | slice = slice(None)
    if (owner[1:] < owner[:-1]).any():
        order = np.argsort(owner, kind="stable")
        rows = rows.take(order)
    first_row = offsets(np.bincount(owner, minlength=n_states))
    names: Sequence[Hashable]
    if actions is None:
        codes = np.arange(n_rows, dtype=np.int32)
        codes -= first_row[:-1].astype(np.int32).repeat(np.diff(first_row))
        names = range(codes.max() + 1)
    else:
        codes, names = _action_codes(actions, order, first_row)
    start = (int(owner.min()),)
    return SMDP(states, first_row, names, codes, rows, objective, np.zeros(n_states, bool), start)


def _matrix(transitions: Matrix) -> sparse.csr_array:
    try:
        matrix = sparse.csr_array(transitions, dtype=np.float64, copy=True)
        matrix.check_format()
    except (TypeError, ValueError) as error:
        raise InputError(f"transitions is not a matrix of probabilities: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            "transitions needs a row for each state and action, a column for each state."
        )
    return matrix


def _state_index(state_index: ArrayLike, n_rows: int, n_states: int) -> Ints:
    owner = np.asarray(state_index)
    if owner.shape != (n_rows,) or owner.dtype.kind not in "iu":
        raise InputError(f"state_index must be {n_rows} integers, one for each row of transitions.")
    if owner.min() < 0 or owner.max() >= n_states:
        raise InputError(f"state_index must lie between 0 and {n_states - 1}, like the columns.")
    return owner.astype(np.int64, copy=False)


def _per_row(name: str, values: ArrayLike | None, n_rows: int, sign: float = 1.0) -> Floats:
    try:
        return np.broadcast_to(sign * np.asarray(0 if values is None else values, float), n_rows)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one number, or {n_rows}: one for each row.") from None


def _by_name(given: Mapping[str, ArrayLike] | None, n_rows: int) -> dict[str, Floats]:
    if not isinstance(given, Mapping | None):
        raise InputError(
            "measures and measure_rates are dicts, from a name to its value in each row."
        )
    return {
        name: _per_row(f"The measure {name!r}", each, n_rows)
        for name, each in (given or {}).items()
    }


def _durations(duration: object, n_rows: int) -> Durations:
    if isinstance(duration, Law) or not isinstance(duration, Collection):
        one = Durations.of([duration])
        spread = partial(np.broadcast_to, shape=n_rows)
        return Durations(spread(one.family), spread(one.a), spread(one.b), one.scipy_laws)
    if len(duration) != n_rows:
        raise InputError(f"duration must be one value, or {n_rows}: one for each row.")
    if not isinstance(duration, _Array) or np.asarray(duration).dtype.kind not in "iuf":
        return Durations.of(duration)
    times = _per_row("duration", duration, n_rows)
    if not (valid := (times >= 0) & (times < np.inf)).all():
        row = valid.argmin()
        raise InputError(f"The duration of row {row} is {times[row]}; it must be finite and ≥ 0.")
    return Durations.fixed(times)


def _action_codes(
    actions: Sequence[Hashable], order: Ints | slice, first_row: Ints
) -> tuple[Ints, list[Hashable]]:
    import pandas as pd

    if len(actions) != first_row[-1]:
        raise InputError(f"actions must be {first_row[-1]} labels, one for each row.")
    codes, names = pd.factorize(pd.Series(actions), use_na_sentinel=False)
    codes = codes[order]
    pairs = pd.Index(owners(first_row).astype(np.int64) * len(names) + codes)
    if pairs.has_duplicates:
        state, action = divmod(pairs[pairs.duplicated()][0], len(names))
        raise InputError(f"State {state} has two rows for the action {names[action]!r}.")
    return codes.astype(np.int32), names.tolist()
