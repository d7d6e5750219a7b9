"""Lays rows end to end, and keeps a column that is one number throughout as that number."""

from dataclasses import replace

import numpy as np

from sojourn.core.arrays import offsets
from sojourn.model.durations import Durations
from sojourn.model.measures import Measure
from sojourn.model.rows import Rows, Stays


def joined(pieces: list[Rows]) -> Rows:
    """The last piece must know all the SciPy laws. The list is emptied, to free its memory on the way."""
    per_row = all(piece.stay_per_row for piece in pieces)
    names = list(dict.fromkeys(name for piece in pieces for name in piece.stays.measures))
    scipy_laws = pieces[-1].stays.durations.scipy_laws
    by_piece = [_columns(piece, names, per_row=per_row) for piece in pieces]
    pieces.clear()
    columns = list(zip(*by_piece, strict=True))
    by_piece.clear()
    counts, target, probability, family, a, b, *amounts = (
        _end_to_end(columns.pop(0)) for _ in range(len(columns))
    )
    cost, *counted = (Measure(*amounts[k : k + 3]) for k in range(0, len(amounts), 3))
    measures = dict(zip(names, counted, strict=True))
    stays = Stays(Durations(family, a, b, scipy_laws), *cost, measures=measures)
    return Rows(
        offsets(counts),
        np.require(target, None, ["C", "W"]),
        np.require(probability, None, ["C", "W"]),
        stays,
    )


def _columns(piece: Rows, names: list[str], *, per_row: bool) -> list[np.ndarray]:
    if not per_row:
        piece = replace(piece, stays=piece.outcome_stays())
    stays, laws = piece.stays, piece.stays.durations
    unmet = [np.broadcast_to(0.0, len(stays.cost))] * 3
    return [
        np.diff(piece.first),
        piece.target,
        piece.probability,
        *(laws.family, laws.a, laws.b, stays.cost, stays.cost_rate, stays.end_cost),
        *(part for name in names for part in stays.measures.get(name, unmet)),
    ]


def _end_to_end(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    number = parts[0][0]
    if all((part[: 1 if part.strides == (0,) else None] == number).all() for part in parts):
        return np.broadcast_to(number, sum(map(len, parts)))
    return np.concatenate(parts)
