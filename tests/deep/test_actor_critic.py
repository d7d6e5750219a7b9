import pytest

import queues
import sojourn
from sojourn import ActorCritic, Outcome
from sojourn.problems.score import Score
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
QUICK = {"envs": 32, "rollout": 32}


@pytest.mark.parametrize("rate", [0, 0.1])
def test_with_expectations_on_finite_actions(rate):
    run = sojourn.train(MAINTENANCE, ActorCritic(**QUICK), steps=30_000, discount_rate=rate)
    assert run.result["gap"] < 0.01


def test_from_samples_alone(monkeypatch):
    monkeypatch.setattr(
        sojourn.Problem, "score", lambda *_: Score(None)
    )  # it is priced exactly below
    model = sojourn.SMDP.read(CASES / "published" / "howard_foreman.csv")
    run = sojourn.train(model.to_env(), ActorCritic(rollout=32), steps=10_000)
    assert sojourn.evaluate(model, run).gain == pytest.approx(sojourn.solve(model).gain, rel=0.02)


def test_a_box_on_a_model_that_is_never_listed(monkeypatch):
    arrivals = 0.7, 1.2
    model = queues.queues(arrivals)
    with monkeypatch.context() as patch:
        patch.delattr(sojourn.Dynamics, "listed")
        run = sojourn.train(model, ActorCritic(**QUICK), steps=40_000)
    exact = sojourn.evaluate(model.listed(), run).gain
    assert abs(run.score - exact) < 4 * run.result["score_error"] < 0.2 * exact
    assert exact == pytest.approx(queues.optimum(arrivals), rel=0.02)


def test_ends_and_features():
    def outcomes(place, action):
        return Outcome("x" * max(len(place) - action, 0), cost={1: 2, 2: 3}[action])

    def actions(place):
        return [1, 2] * bool(place)

    with pytest.raises(sojourn.InputError, match="features function"):
        sojourn.train(sojourn.Dynamics(outcomes, actions=actions, start=["x" * 7]), "actor-critic")
    model = sojourn.Dynamics(outcomes, actions=actions, start=["x" * 7], features=len)
    assert sojourn.train(model, ActorCritic(**QUICK), steps=30_000).score == pytest.approx(11)
