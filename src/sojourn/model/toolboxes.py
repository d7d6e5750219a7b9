"""Models from the arrays of QuantEcon and pymdptoolbox. Both maximise rewards, in steps of 1."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sojourn.core.arrays import Floats, owners
from sojourn.core.errors import InputError
from sojourn.model.matrices import Matrix
from sojourn.model.smdp import SMDP


@runtime_checkable
class DiscreteDP(Protocol):
    """What is read of QuantEcon's class, which need not be installed."""

    R: ArrayLike
    Q: Matrix
    s_indices: ArrayLike | None
    a_indices: ArrayLike | None


def from_quantecon(
    rewards: DiscreteDP | ArrayLike,
    transitions: Matrix | None,
    s_indices: ArrayLike | None,
    a_indices: ArrayLike | None,
) -> SMDP:
    """See `SMDP.from_quantecon`."""
    if transitions is None:
        if not isinstance(rewards, DiscreteDP):
            raise InputError("from_quantecon takes a DiscreteDP, or its arrays R and Q.")
        return from_quantecon(rewards.R, rewards.Q, rewards.s_indices, rewards.a_indices)
    rewards = np.asarray(rewards, float)
    if s_indices is None and a_indices is None:
        transitions = np.asarray(transitions)
        if rewards.ndim != 2 or transitions.shape != (*rewards.shape, len(rewards)):
            raise InputError(
                f"R has shape {rewards.shape} and Q {transitions.shape}. They must be (n, m) and "
                "(n, m, n), unless s_indices and a_indices are given."
            )
        s_indices, a_indices = np.indices(rewards.shape).reshape(2, -1)
        rewards, transitions = rewards.ravel(), transitions.reshape(-1, len(rewards))
    states, actions = np.asarray(s_indices), np.asarray(a_indices)
    if not rewards.shape == states.shape == actions.shape == np.shape(transitions)[:1]:
        raise InputError("R, Q, s_indices and a_indices each need one row for each pair.")
    feasible = np.flatnonzero(rewards != -np.inf)
    return SMDP.from_arrays(
        _stacked([transitions])[feasible],
        state_index=states[feasible],
        actions=actions[feasible],
        reward=rewards[feasible],
    )


def from_mdptoolbox(transitions: Sequence[Matrix] | Floats, rewards: Any) -> SMDP:
    """See `SMDP.from_mdptoolbox`."""
    try:
        matrix = _stacked(transitions)
    except (TypeError, ValueError):
        raise InputError("P must hold a square matrix for each action.") from None
    n_actions, n_states = len(transitions), matrix.shape[1]
    if matrix.shape[0] != n_actions * n_states:
        raise InputError("P must hold a square matrix for each action.")
    if sparse.issparse(rewards):
        rewards = rewards.toarray()
    if (
        not np.isscalar(rewards)
        and len(rewards) == n_actions
        and np.shape(rewards[0]) == (n_states, n_states)
    ):
        return _with_rewards_by_outcome(matrix, _stacked(rewards))
    if np.shape(rewards) in ((n_states,), (n_states, n_actions)):
        expected = np.broadcast_to(np.asarray(rewards, float).T, (n_actions, n_states)).ravel()
    else:
        raise InputError(
            f"With {n_states} states and {n_actions} actions, R must have the shape (S,), (S, A) "
            "or (A, S, S)."
        )
    return _by_action_then_state(matrix, expected)


def _by_action_then_state(matrix: sparse.csr_array, rewards: Floats) -> SMDP:
    states = np.arange(matrix.shape[0]) % matrix.shape[1]
    return SMDP.from_arrays(matrix, state_index=states, reward=rewards)


def _with_rewards_by_outcome(matrix: sparse.csr_array, rewards: sparse.csr_array) -> SMDP:
    model = _by_action_then_state(matrix, matrix.multiply(rewards).sum(axis=1))
    if not rewards.min() < 0 < rewards.max():
        return model
    # Rewards of both signs may cancel in a row's mean, which the error bound must know of.
    given_row = model.row_action.astype(np.int64) * matrix.shape[1] + model.row_state
    costs = -rewards[given_row[owners(model.rows.first)], model.rows.target]
    stays = replace(model.rows.outcome_stays(), cost=costs)
    return replace(model, rows=replace(model.rows, stays=stays))


def _stacked(matrices: Iterable[Matrix]) -> sparse.csr_array:
    return sparse.vstack(
        [
            sparse.csr_array(each if sparse.issparse(each) else np.asarray(each), dtype=float)
            for each in matrices
        ],
        "csr",
    )
