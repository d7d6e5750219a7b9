"""The uniformized chain and Algorithm 1, against the paper's identities."""

import numpy as np
import pytest

import sojourn
from sojourn.model.policies import following
from sojourn.potentials.chain import Clock
from sojourn.potentials.td import Estimates, Traces, learn_potentials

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
    steps = clock.steps(following(MODEL, POLICY).rows.embedded(alpha), states)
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
