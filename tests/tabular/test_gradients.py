"""The expected updates are the gradients of the exact return (Bacon, Harb and Precup, 2017)."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax

import sojourn
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan

S, O, A, GAMMA, TEMPERATURE = 3, 2, 2, 0.8, 0.7  # noqa: E741
RNG = np.random.default_rng(5)
P, REWARD = RNG.dirichlet(np.ones(S), (S, A)), RNG.normal(size=(S, A))
THETA, VARTHETA = RNG.normal(size=(S, O, A)), RNG.normal(size=(S, O))


def exact(theta, vartheta, cost):
    """Q_U, Q_Ω, and the chain on pairs of state and option, under the greedy choice of options."""
    pi, beta, q_omega = softmax(theta / TEMPERATURE, axis=2), expit(vartheta), np.zeros((S, O))
    for _ in range(200):
        arrival = (1 - beta) * q_omega + beta * (q_omega.max(axis=1, keepdims=True) - cost)
        q_u = REWARD[:, None] + GAMMA * np.einsum("sat,to->soa", P, arrival)
        q_omega = (pi * q_u).sum(axis=2)
    switch = (1 - beta)[..., None] * np.eye(O) + beta[..., None] * np.eye(O)[
        q_omega.argmax(axis=1), None
    ]
    return q_u, q_omega, np.einsum("soa,sat,top->sotp", pi, P, switch).reshape(S * O, -1)


@pytest.mark.parametrize(("baseline", "cost"), [(True, 0.0), (False, 0.0), (True, 0.3)])
def test_the_compiled_loop_ascends_the_exact_return(baseline, cost):
    q_u, q_omega, chain = exact(THETA, VARTHETA, cost)
    start = q_omega[0].argmax()
    occupancy = np.linalg.inv(np.eye(S * O) - GAMMA * chain)[start].reshape(S, O)

    # One step of the real loop for every (s, o, a, s'), forced by a model that can do nothing else.
    agent = sojourn.OptionCritic(
        options=O,
        learning_rate=1e-300,
        epsilon=0,
        baseline=baseline,
        deliberation_cost=cost,
        scale_free=False,
        policy_rate=1,
        termination_rate=1,
        temperature=TEMPERATURE,
    )
    pi = softmax(THETA / TEMPERATURE, axis=2)
    to_theta, to_vartheta = np.zeros_like(THETA), np.zeros_like(VARTHETA)
    for s, o, a, arrived in np.ndindex(S, O, A, S):
        model = sojourn.SMDP.from_arrays(
            np.eye(S)[[arrived] * S * A], state_index=np.arange(S).repeat(A), reward=REWARD.ravel()
        )
        planned = plan(pose(model, 0, discount_factor=GAMMA), agent, Budget(1))
        for seed in range(1000):
            learner = planned.build(seed)
            tables = learner.tables
            for table, values in ((tables.q, q_u), (tables.theta, THETA), (tables.pi, pi)):
                table[:] = values.transpose(1, 0, 2).reshape(O, -1)
            tables.q_omega[:], tables.vartheta[:] = q_omega, VARTHETA
            learner.tally["state"], learner.tally["held"] = s, o
            learner.advance(1)
            if tables.visits[o, s * A + a]:
                break
        weight = occupancy[s, o] * pi[s, o, a] * P[s, a, arrived]
        to_theta += weight * (tables.theta.reshape(O, S, A).transpose(1, 0, 2) - THETA)
        to_vartheta += weight * GAMMA * (tables.vartheta - VARTHETA)

    by_theta = approx_fprime(
        THETA.ravel(), lambda t: exact(t.reshape(S, O, A), VARTHETA, cost)[1][0, start]
    )
    by_vartheta = approx_fprime(
        VARTHETA.ravel(), lambda v: exact(THETA, v.reshape(S, O), cost)[1][0, start]
    )
    assert np.abs(by_vartheta).max() > 1e-3
    assert to_theta.ravel() == pytest.approx(by_theta, abs=1e-6)
    assert to_vartheta.ravel() == pytest.approx(by_vartheta, abs=1e-6)
