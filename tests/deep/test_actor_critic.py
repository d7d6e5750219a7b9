from functools import partial

import numpy as np
import onnxruntime
import pytest

import queues
import sojourn
from sojourn import ActorCritic, Choices, Dynamics, Event, Outcome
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


def servers(count):
    """Each of many servers picks its own speed: 3^count actions. The queues are independent."""

    def events(jobs, speeds):
        yield Event(jobs, 0.0, cost_rate=(jobs + speeds**2).sum(axis=1))
        for k, one in enumerate(np.eye(count, dtype=int)):
            yield Event(np.minimum(jobs + one, 6), 0.7)
            yield Event(jobs - one, speeds[:, k] * (jobs[:, k] > 0))

    def allowed(jobs):
        return [np.arange(3) <= each[:, None] + 1 for each in jobs.T]

    choices = Choices([3] * count, allowed=allowed)
    return Dynamics(events, actions=choices, start=[(0,) * count], vectorized=True)


def fastest(jobs):
    return np.minimum(jobs + 1, 2)


def test_choices_from_a_rule(tmp_path):
    model, optimum = servers(3), 3 * sojourn.solve(servers(1)).gain
    run = sojourn.train(
        model, ActorCritic(**QUICK, start_rule=fastest), steps=40_000, figures=False
    )
    listed = model.listed()
    exact, of_the_rule = (sojourn.evaluate(listed, each).gain for each in (run, fastest))
    assert exact < 1.02 * optimum < 0.8 * of_the_rule
    assert run.record.start_score == pytest.approx(of_the_rule, rel=0.03)

    def act_alone(jobs):
        return run.policy.decide(jobs)

    plain = sojourn.evaluate(model, act_alone, steps=20_000)
    with_critic = sojourn.evaluate(model, run.path, steps=20_000)
    assert abs(with_critic.score - exact) < 4 * with_critic.score_error
    assert with_critic.score_error < plain.score_error / 2

    states = np.array(listed.states)
    decided = run.policy.decide(states)
    assert [run.policy[state] for state in listed.states[::30]] == list(map(tuple, decided[::30]))
    session = onnxruntime.InferenceSession(run.policy.to_onnx(tmp_path / "servers.onnx"))
    inputs = {"observation": np.float32(states), "action_mask": np.int8(model.masks(listed.states))}
    assert (session.run(["action"], inputs)[0] == decided).all()


def test_the_cost_grows_with_the_sum_of_the_choices(monkeypatch):
    model, asked = servers(20), []
    function = model.arrays.function
    model.arrays.function = lambda jobs, speeds: asked.append(len(jobs)) or function(jobs, speeds)
    monkeypatch.setattr(sojourn.problems.models.UnlistedModel, "score", lambda *_: Score(None))
    problem = sojourn.pose(model)
    asked.clear()
    sojourn.train(problem, ActorCritic(**QUICK), steps=1024, figures=False)
    assert 1024 * 20 < sum(asked) < 1024 * (3 + 2 * 20) + 100


def test_a_box_on_arrays_goes_on_exactly_after_a_stop(monkeypatch):
    def events(jobs, speed):
        yield Event(np.minimum(jobs + 1, 20), 1.0, cost_rate=jobs + speed**2)
        yield Event(jobs - 1, speed * (jobs > 0))

    model = Dynamics(events, actions=sojourn.Interval(0, 4), start=[0], vectorized=True)
    monkeypatch.setattr(sojourn.problems.models.UnlistedModel, "score", lambda *_: Score(None))
    train = partial(sojourn.train, model, ActorCritic(**QUICK), steps=20_000, figures=False)
    whole, resumed = (
        train(),
        sojourn.resume(train(callback=lambda progress: progress.stop()), steps=20_000),
    )
    speeds = whole.policy.decide(range(21))
    assert (speeds == resumed.policy.decide(range(21))).all()
    plain = queues.queues([1.0]).listed()
    gain = sojourn.evaluate(plain, lambda jobs: (speeds[jobs[0]],)).gain
    assert gain == pytest.approx(queues.optimum([1.0]), rel=0.03)


def test_walkers_come_back_from_where_there_is_no_end():
    def outcomes(state, action):
        return Outcome("sold" if action == "sell" else "scrap", cost=1.0 * (action == "sell"))

    actions = {"new": ["sell", "keep"], "scrap": ["keep"], "sold": []}
    model = sojourn.SMDP.from_function(outcomes, actions=actions.get, start=["new"])
    run = sojourn.train(model, ActorCritic(envs=8, rollout=8), episodes=60, discount_rate=0.1)
    assert (run.record.episodes, run.score) == (60, 0)


def test_unequal_choices_in_a_plain_model():
    def events(turn, action):
        yield Event((turn + 1) % 3, 1.0, cost_rate=turn + sum(action))

    model = Dynamics(events, actions=Choices([2, 3]), start=[0])
    run = sojourn.train(model, ActorCritic(**QUICK, start_rule=lambda _: (1, 2)), steps=12_000)
    assert run.policy.decide(range(3)).tolist() == [[0, 0]] * 3
    assert (run.record.start_score, run.score) == pytest.approx((4, 1), rel=0.03)
