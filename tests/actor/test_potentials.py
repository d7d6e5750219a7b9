"""The uniformized chain and Algorithm 1, against the paper's identities."""

from itertools import pairwise

import numpy as np
import pytest

import sojourn
from sojourn.agents.actor.chain import Clock, Steps
from sojourn.agents.actor.td import Estimates, Traces, learn_potentials
from sojourn.policies.reader import as_policy

MODEL = sojourn.load("actor-example")
POLICY = np.random.default_rng(0).uniform(0.5, 3.5, 31)


@pytest.mark.parametrize("alpha", [0, 1e-9, 0.05, 2])
def test_identities(alpha):
    chain = sojourn.uniformize(MODEL, POLICY, discount_rate=alpha)
    p, beta, pi, g = chain.transitions.toarray(), chain.beta, chain.stationary, chain.potentials
    assert p.min() >= 0
    assert p.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert pi @ p == pytest.approx(pi, abs=1e-12)
    assert g - beta * p @ g + beta * (pi @ g) == pytest.approx(chain.performance, abs=1e-11)
    exact = sojourn.evaluate(MODEL, POLICY, discount_rate=alpha)
    eta = alpha * exact.values if alpha else exact.gains
    assert (1 - beta) * g + beta * chain.gain == pytest.approx(eta.to_numpy(), abs=1e-11)


@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize(("decay", "replacing"), [(0, False), (0.6, False), (0.6, True)])
def test_td_converges_to_the_potentials(alpha, decay, replacing):
    clock, states = Clock.of(MODEL, alpha), np.arange(31)
    steps = clock.steps(as_policy(POLICY, MODEL).chain(MODEL).rows.embedded(alpha), states)
    learnt, traces = (
        Estimates(np.zeros(31), np.zeros(31), np.zeros(3)),
        Traces(clock.beta, decay, replacing, 50.0),
    )
    learn_potentials(
        steps,
        states,
        traces,
        learnt,
        states[:1],
        3_000_000,
        True,
        np.zeros(31, bool),
        np.random.default_rng(1),
    )
    chain = sojourn.uniformize(MODEL, POLICY, discount_rate=alpha)
    assert learnt.gain == pytest.approx(chain.gain, rel=0.01)
    assert np.std(learnt.potentials - chain.potentials) < 0.05 * np.std(chain.potentials)


@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("decay", [0, 0.6, 1])
def test_each_error_reaches_earlier_states_by_the_trace(decay, replacing):
    """Every trace leads to the same potentials in the end, so this follows two laps of a ring."""
    beta, states, costs = 0.9, np.arange(3), np.array([1.0, -2, 4])
    ring = Steps(np.arange(4), (states + 1) % 3, np.ones(3), costs, np.ones(3, bool))
    path, expected = [0, 1, 2, 0, 1, 2, 0], np.zeros(3)
    for n, (state, successor) in enumerate(pairwise(path)):
        error = costs[state] + beta * expected[successor] - expected[state]
        for i in set(path[: n + 1]):
            credits = [(beta * decay) ** (n - m) for m in range(n + 1) if path[m] == i]
            step = 0.5 * 2 / (2 + len(credits))
            expected[i] += step * (credits[-1] if replacing else sum(credits)) * error

    learnt, rng = Estimates(*np.zeros((3, 3))), np.random.default_rng(0)
    traces = Traces(beta, decay, replacing, half_life=2.0)
    learn_potentials(ring, states, traces, learnt, states[:1], 6, False, np.zeros(3, bool), rng)
    assert learnt.potentials == pytest.approx(expected)
