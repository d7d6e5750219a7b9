"""Options on a known model, as an SMDP whose actions they are (Sutton, Precup and Singh, 1999).

With Q, c and h of the option's action in each state, and B = diag(β), an option that starts in s has

    Q_o = (I - Q (I - B))⁻¹ Q B        c_o = (I - Q (I - B))⁻¹ c        h_o likewise

An outcome's probability is Q_o without the discount, and its duration is the fixed time that has the
same discount. So the result is exact, but only at the rate for which it was compiled.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from sojourn.core.arrays import Floats, Ints, offsets, owners
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.model.durations import Durations
from sojourn.model.option import Option
from sojourn.model.rows import Rows, Stays
from sojourn.model.smdp import SMDP
from sojourn.options.tables import option_tables
from sojourn.policies.index import NO_ACTION, ModelIndex

MAX_OUTCOMES = 50_000_000
_NEGLIGIBLE = 1e-18


def compile_options(
    model: SMDP, options: Sequence[Option], terms: Terms, *, primitives: bool
) -> SMDP:
    """The model's own actions are kept if `primitives`, and otherwise only where no option can start."""
    model, criterion = model.posed(terms)
    if model.boxes:
        raise InputError(
            f"{model.source}: options can be compiled only over finite sets of actions."
        )
    names = [*model.actions, *(option.name for option in options)]
    if len(set(map(label, names))) < len(names):
        raise InputError("Each option needs a name that no other option, and no action, has.")
    tables, rate = option_tables(options, ModelIndex(model)), criterion.rate
    kept = np.flatnonzero(primitives | (tables.may_start.sum(axis=1) == 0)[model.row_state])
    parts = [(model.row_state[kept], model.row_action[kept], *_one_step(model, kept, rate))]
    for k, option in enumerate(options):
        if len(states := np.flatnonzero(tables.row[:, k] != NO_ACTION)):
            steps = _one_step(model, tables.row[states, k], rate)
            chances, weights, sums = _until_it_ends(
                steps, states, tables.termination[:, k], option.name, model
            )
            starts = np.flatnonzero(tables.may_start[states, k])
            action = np.full(len(starts), len(model.actions) + k)
            parts.append((states[starts], action, chances[starts], weights[starts], sums[starts]))

    state, action, probability, weight, amounts = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(state), kind="stable")
    probability, weight = (sparse.vstack(each, "csr")[order] for each in (probability, weight))
    return replace(
        model,
        first_row=offsets(np.bincount(np.concatenate(state), minlength=len(model.states))),
        actions=names,
        row_action=np.concatenate(action)[order],
        rows=_rows(probability, weight, np.concatenate(amounts)[order], rate),
        dynamics=None,
        only_rate=rate,
    )


Steps = tuple[sparse.csr_array, sparse.csr_array, Floats]
"""For each row: the transition probabilities, the discounted ones Q, and the columns c and h."""


def _one_step(model: SMDP, rows: Ints, rate: float) -> Steps:
    taken = model.rows.take(rows)
    embedded, shape = taken.embedded(rate), (len(rows), len(model.states))
    probability, weight = (
        sparse.csr_array((entries, (owners(taken.first), taken.target)), shape)
        for entries in (taken.probability, embedded.weight)
    )
    return probability, weight, np.stack([embedded.cost, embedded.time], axis=1)


def _until_it_ends(
    steps: Steps, states: Ints, termination: Floats, name: str, model: SMDP
) -> Steps:
    probability, weight, amounts = steps
    ends = np.intersect1d(probability.indices, np.flatnonzero(termination))
    if len(states) * len(ends) > MAX_OUTCOMES:
        raise InputError(
            f"The option {name!r} has more than the limit of {MAX_OUTCOMES:,} outcomes."
        )
    continuing = sparse.diags_array(1 - termination[states])
    inner = probability[:, states] @ continuing
    inner.eliminate_zeros()
    distance_to_end = csgraph.dijkstra(
        inner.T, indices=np.flatnonzero(probability @ termination), min_only=True
    )
    if np.isinf(distance_to_end).any():
        stuck = label(model.states[states[np.isinf(distance_to_end).argmax()]])
        raise InputError(
            f"The option {name!r} never ends from state {stuck!r}. Give it a way to end."
        )

    def summed(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
        factors = splu((sparse.eye_array(len(states)) - matrix[:, states] @ continuing).tocsc())
        dense = factors.solve(matrix[:, ends].toarray() * termination[ends])
        row, column = np.nonzero(dense > _NEGLIGIBLE)
        outcomes = sparse.csr_array((dense[row, column], (row, ends[column])), matrix.shape)
        return outcomes, factors.solve(amounts)

    return summed(probability)[0], *summed(weight)


def _rows(
    probability: sparse.csr_array, weight: sparse.csr_array, amounts: Floats, rate: float
) -> Rows:
    row = owners(probability.indptr)
    cost, time = amounts[row].T
    if rate:
        shortfall = 1 - np.clip(weight[row, probability.indices] / probability.data, 1e-15, 1)
        # Near rate 0, 1 - φ has few digits left, so it is scaled to the mean that it must have, α h.
        total = np.bincount(row, probability.data * shortfall)[row]
        shortfall = np.divide(shortfall * rate * time, total, out=rate * time, where=total > 0)
        time = -np.log1p(-np.minimum(shortfall, 1 - 1e-15)) / rate
    stays = Stays(Durations.fixed(time), cost, 0 * cost, 0 * cost)
    first, target = probability.indptr.astype(np.int64), probability.indices.astype(np.int32)
    return Rows(first, target, probability.data, stays).checked(lambda _: "A compiled option")
