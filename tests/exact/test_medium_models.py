"""Models with components too large for dense elimination, against a linear program and closed forms."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import sojourn
from sojourn import SMDP, Outcome


def random_model(shape, n, seed=0):
    rng = np.random.default_rng(seed)
    state = np.arange(n).repeat(2)[:, None]
    target = {
        "mixing": rng.integers(n, size=(2 * n, 6)),
        "two classes": rng.integers(n // 2, size=(2 * n, 3)) + n // 2 * (state >= n // 2),
        "banded": np.clip(state + rng.integers(-3, 4, (2 * n, 4)), 0, n - 1),
        "ring": (state + rng.integers(1, 4, (2 * n, 2))) % n,
    }[shape]
    chances = rng.dirichlet(np.full(target.shape[1], 3), 2 * n)
    matrix = sparse.csr_array(
        (chances.ravel(), target.ravel(), np.arange(2 * n + 1) * target.shape[1]), (2 * n, n)
    )
    cost, time = rng.integers(10, size=2 * n).astype(float), rng.uniform(0.5, 2, 2 * n)
    model = SMDP.from_arrays(matrix, state_index=state.ravel(), cost=cost, duration=time)
    return model, matrix, sparse.eye_array(n).tocsr()[state.ravel()], cost, time


SHAPES = ["mixing", "two classes", "banded", "ring"]


@pytest.mark.parametrize("shape", SHAPES)
def test_average_against_the_multichain_linear_program(shape):
    model, matrix, own, cost, time = random_model(shape, 340)
    constraints = sparse.block_array([[own - matrix, None], [own * time[:, None], own - matrix]])
    truth = linprog(
        -np.repeat([1, 0], 340), constraints, np.r_[0 * cost, cost], bounds=(None, None)
    )
    solution = sojourn.solve(model)
    assert solution.gains.to_numpy() == pytest.approx(truth.x[:340], rel=1e-6)
    chosen = solution.regrets()["chosen"].to_numpy()
    assert solution.time_shares @ (cost / time)[chosen] == pytest.approx(solution.score)


@pytest.mark.parametrize("shape", SHAPES)
def test_discounted_against_value_iteration(shape):
    model, matrix, _, cost, time = random_model(shape, 3000)
    values = np.zeros(3000)
    for _ in range(1500):
        values = (cost + np.exp(-0.05 * time) * (matrix @ values)).reshape(-1, 2).min(axis=1)
    solution = sojourn.solve(model, discount_rate=0.05)
    assert np.abs(solution.values - values).max() <= solution.error_bound + 1e-12


def test_a_large_mixing_model_under_the_average():
    model, matrix, own, cost, time = random_model("mixing", 3000)
    solution = sojourn.solve(model)
    residuals = cost - solution.gain * time + (matrix - own) @ solution.values.to_numpy()
    assert residuals.reshape(-1, 2).min(axis=1) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("absorbing", [False, True])
def test_gamblers_ruin_where_a_policy_could_dawdle_for_ever(absorbing):
    n = 400

    def bet(capital, up):
        if capital in (0, n):
            return Outcome(capital, reward=capital / n)
        return [
            Outcome(capital + 1, up, reward=float(capital == n - 1)),
            Outcome(capital - 1, 1 - up),
        ]

    model = SMDP.from_function(bet, actions=[0.4, 0.6], start=range(n + 1))
    solution = sojourn.solve(model, terminal=None if absorbing else [0, n])
    found = solution.gains if absorbing else solution.values
    assert found.to_numpy()[:n] == pytest.approx(
        1 - (2 / 3) ** np.arange(n), abs=solution.error_bound + 1e-15
    )


def test_a_total_without_end_is_refused_and_free_waiting_is_noted():
    rows = {"state_index": [0, 0], "actions": ["wait", "go"]}
    waiting = sojourn.solve(SMDP.from_arrays([[1, 0], [0, 1]], cost=[0, 1], **rows), terminal=1)
    assert (waiting.score, waiting.policy[0]) == (1, "go")
    assert "for ever" in waiting.notes[0]
    with pytest.raises(sojourn.InputError, match="no terminal state is reached from '0'"):
        sojourn.solve(SMDP.from_arrays([[1, 0], [1, 0]], cost=1, **rows), terminal=1)
