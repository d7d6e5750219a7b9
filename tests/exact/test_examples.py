"""The built-in examples, and imported arrays, against answers found another way."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, optimize, sparse

import sojourn
from sojourn import SMDP


def test_age_replacement_matches_the_renewal_formula():
    def survival(age):
        return np.exp(-((age / 100) ** 2.5))

    def cost_per_day(age):
        repair, kept = np.exp(1 + 0.6**2 / 2), survival(age)
        cost = kept * (400 + 200 * 0.5) + (1 - kept) * (2000 + 200 * repair)
        return cost / (integrate.quad(survival, 0, age)[0] + kept * 0.5 + (1 - kept) * repair)

    best = optimize.minimize_scalar(cost_per_day, bounds=(5, 300))
    solution = sojourn.solve(sojourn.load("age-replacement"))
    assert solution.gain == pytest.approx(best.fun, rel=1e-8)
    assert solution.policy["new"] == pytest.approx(best.x, rel=1e-4)


def test_service_rate_matches_the_birth_and_death_formula():
    def gain(speeds):
        share = np.cumprod([1, *1 / speeds])
        return (share @ (np.arange(21) + np.r_[0, speeds] ** 2) + 50 * share[-1]) / share.sum()

    best = optimize.minimize(gain, np.full(20, 2.0), bounds=[(0.1, 5)] * 20, tol=1e-14)
    assert sojourn.solve(sojourn.load("service-rate")).gain == pytest.approx(best.fun, rel=1e-6)


def test_criss_cross_beats_both_priority_rules():
    model = sojourn.load("criss-cross")
    assert sojourn.solve(model).gain == pytest.approx(2.82883, abs=5e-6)
    for place, gain in ((0, 3.0), (-1, 3.1592)):
        rule = {state: model.dynamics.actions(state)[place] for state in model.states}
        assert sojourn.evaluate(model, rule).gain == pytest.approx(gain, abs=5e-5)


def test_tandem_refuses_jobs_only_when_it_is_busy(command, tmp_path):
    policy = command.json("solve", "tandem", "--out", "best")["policy"]
    assert policy["0,0"].startswith("admit") and policy["30,30"].startswith("refuse")
    assert (tmp_path / "best" / "policy.png").exists()


def value_iteration(transitions, rewards):
    values = np.zeros(len(rewards))
    for _ in range(400):
        values = (rewards + 0.9 * transitions @ values).max(axis=1)
    return values


def test_arrays_of_other_toolboxes():
    rng = np.random.default_rng(0)
    q, by_outcome = rng.dirichlet(np.ones(3), (3, 3)), rng.normal(size=(3, 3, 3))
    r, p = (q * by_outcome).sum(axis=2), q.transpose(1, 0, 2)
    forbidding = np.where(r == r.max(axis=1, keepdims=True), -np.inf, r)
    s, a = np.nonzero(forbidding > -np.inf)
    for model, rewards in [
        (SMDP.from_quantecon(forbidding, q), forbidding),
        (SMDP.from_quantecon(SimpleNamespace(R=r, Q=q, s_indices=None, a_indices=None)), r),
        (SMDP.from_quantecon(r[s, a], sparse.csr_matrix(q[s, a]), s, a), forbidding),
        (SMDP.from_mdptoolbox(p, r), r),
        (SMDP.from_mdptoolbox(p, r[:, 0]), r[:, :1]),
        (SMDP.from_mdptoolbox(list(map(sparse.csr_matrix, p)), by_outcome.transpose(1, 0, 2)), r),
    ]:
        solution, values = sojourn.solve(model, discount_factor=0.9), value_iteration(q, rewards)
        assert solution.values.to_numpy() == pytest.approx(values)
        assert solution.policy.tolist() == (rewards + 0.9 * q @ values).argmax(axis=1).tolist()
    with pytest.raises(sojourn.InputError, match="shape"):
        SMDP.from_mdptoolbox(p, r[:2])
