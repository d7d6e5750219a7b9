"""A user's own agent, in the user's own file."""

import sys
from pathlib import Path

import numpy as np
import pytest

import sojourn
from own_agents import DOUBLE_Q, FixedChance, LinearQ, double_q
from toys import Counter, Endless
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
FOREMAN = CASES / "published" / "howard_foreman.csv"


def train(*arguments, **more):
    return sojourn.train(*arguments, figures=False, **more)


def last_learner(*arguments, **more):
    seen = []
    train(*arguments, **more, callback=lambda progress: seen.append(progress.learner))
    return seen[-1]


def test_the_guides_agent_is_short_and_finds_the_optimum():
    assert len(DOUBLE_Q.splitlines()) < 60
    run = train(FOREMAN, double_q(), steps=20_000, discount_rate=0.1)
    assert run.result["agent"] == "double-q" and run.result["gap"] < 1e-9
    assert sojourn.evaluate(FOREMAN, run.path, discount_rate=0.1).score == pytest.approx(run.score)


@pytest.mark.parametrize(
    ("env", "values"),
    [(Endless, [10]), (Counter, [0.9 + 2 * 0.81 + 3 * 0.729, 1 + 2 * 0.9 + 3 * 0.81, 4.7, 3])],
    ids=["a time limit is no end", "a true end is"],
)
def test_its_values_are_the_true_ones(env, values):
    learner = last_learner(env, double_q(), steps=6000, discount_factor=0.9)
    assert learner.q.max(axis=2)[:, : len(values)] == pytest.approx(
        np.tile(values, (2, 1)), rel=0.01
    )


def test_it_resumes_from_the_command_line_to_an_uninterrupted_result(command, full_disk):
    asked = "train", "four-rooms", "--agent", double_q(), "--set", "epsilon=0.3", "--steps"
    whole = command.json(*asked, 6000, "--out", "whole")
    with full_disk(after=3):
        command(*asked, 4000, "--out", "parts", status=1)
    assert command.json("resume", "parts")["steps"] == 4000
    parts = command.json("resume", "parts", "--steps", 6000)
    assert parts | {"run": 0, "seconds": 0} == whole | {"run": 0, "seconds": 0}
    assert Path("parts/metrics.csv").read_text() == Path("whole/metrics.csv").read_text()

    double_q(DOUBLE_Q + "# edited\n")
    assert "--agent" in command.refusal("resume", "parts", "--steps", 7000)
    assert "not by" in command.refusal("resume", "parts", "--steps", 7000, "--agent", "sarsa")
    assert command.json("resume", "parts", "--steps", 7000, "--agent", "double_q.py:DoubleQ")


def test_a_checkpoint_that_loses_what_was_learnt_is_refused_and_the_run_kept():
    run = train(
        FOREMAN,
        double_q(DOUBLE_Q.replace('self.q = saved["q"]', "")),
        steps=5000,
        discount_rate=0.1,
    )
    with pytest.raises(sojourn.InputError, match="must cover all that it has learnt"):
        sojourn.resume(run.path, steps=6000)
    assert sojourn.Run.open(run.path).result == run.result


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('{"q": self.q}', '{"q": {(1, 2): 3}}', "cannot be stored"),
        ("return DoubleQLearner(self, problem, seed, budget)", "return None", "sojourn.Learner"),
        ("self.greedy(self.q.sum(axis=0))", "self.q", "sojourn.Policy"),
        ("self.q.sum(axis=0)", "self.q", "shape"),
        ("super().export() | ", "", "super().export()"),
        ("def learner(", "def make(", "needs a method learner"),
        ("(sojourn.Agent)", "", "is not an agent"),
        ("import numpy as np", "import numpy as np; 1 / 0", "line 2"),
    ],
)
def test_a_mistake_is_named_at_once(command, old, new, words):
    agent = double_q(DOUBLE_Q.replace(old, new))
    assert words in command.refusal("train", "four-rooms", "--agent", agent, "--steps", 10**9)


def test_the_average_must_be_declared():
    with pytest.raises(sojourn.InputError, match="average criterion"):
        train(MAINTENANCE, double_q())


def test_an_own_policy_is_priced_exactly_and_opened_with_its_agent():
    terms = {"discount_rate": 0.1}
    run = train(FOREMAN, LinearQ(), steps=3000, **terms)
    table = {state: run.policy[state] for state in sojourn.load(FOREMAN).states}
    assert sojourn.evaluate(FOREMAN, table, **terms).score == pytest.approx(run.score)
    assert sojourn.evaluate(FOREMAN, run.path, agent=LinearQ, **terms).score == pytest.approx(
        run.score
    )
    assert sojourn.write_report(run.path).exists()
    with pytest.raises(sojourn.InputError, match="Pass it again"):
        _ = sojourn.Run.open(run.path).policy
    with pytest.raises(sojourn.InputError, match="Pass it again"):
        sojourn.resume(run.path, steps=4000)
    with pytest.raises(sojourn.InputError, match="keeps its settings"):
        sojourn.resume(run.path, steps=4000, agent=LinearQ(rate=9))
    longer = sojourn.resume(run.path, steps=4000, agent=LinearQ()).policy.weights
    assert np.array_equal(longer, train(FOREMAN, LinearQ(), steps=4000, **terms).policy.weights)


def test_a_policy_that_could_not_be_opened_is_refused_before_training():
    class Forgetful(LinearQ):
        restore_policy = sojourn.Agent.restore_policy

    with pytest.raises(sojourn.InputError, match="needs a method restore_policy"):
        train("CartPole-v1", Forgetful(), steps=10**9)


def test_a_subclass_trains_what_it_says_under_the_name_of_what_it_is():
    class Bolder(sojourn.QLearning):
        epsilon: float = 0.5

    class Hopeful(sojourn.QLearning):
        bonus: float = 1.0

        def update(self, *_):
            raise AssertionError

    rates = {"learning_rate": 0.2, "half_life": 5.0, "epsilon": 0.2}

    class Replaced(sojourn.QLearning):
        def learner(self, problem, seed, budget):
            return sojourn.Sarsa(**rates).learner(problem, seed, budget)

    run = train("four-rooms", Bolder, episodes=5)
    assert (run.result["agent"], run.manifest.settings["epsilon"]) == ("q-learning", 0.5)
    with pytest.raises(sojourn.InputError, match=r"plain q-learning.*bonus, update"):
        train("four-rooms", Hopeful)
    run = train("four-rooms", Replaced, episodes=20)
    assert run.result["agent"] == "replaced"
    assert run.metrics.equals(train("four-rooms", sojourn.Sarsa(**rates), episodes=20).metrics)
    with pytest.raises(sojourn.InputError, match="replaced by a built-in learner"):
        train("four-rooms", Replaced, options_from=sojourn.Option("up", {"2,2": "up"}))


@pytest.mark.parametrize("problem", ["four-rooms", "CartPole-v1"])
def test_hooks_that_change_nothing_give_option_critic(problem):
    class Same(sojourn.OptionCritic):
        def termination_chance(self, learnt, values):
            return learnt

        def termination_advantage(self, usual, values):
            return usual

    ours, same = (train(problem, agent, steps=1500) for agent in (sojourn.OptionCritic, Same))
    assert ours.metrics.equals(same.metrics) and same.score == pytest.approx(ours.score)
    assert same.result["option_usage"] == ours.result["option_usage"]


@pytest.mark.parametrize("problem", ["four-rooms", "Acrobot-v1"])
def test_a_fixed_chance_gives_geometric_options(problem):
    run = train(problem, FixedChance(chance=0.2), steps=3000)
    assert run.result["option_length"] == pytest.approx(5, rel=0.15)
    assert sojourn.resume(run, steps=3500).result["agent"] == "fixed-chance"
    chances = sojourn.Run.open(run.path, agent=FixedChance).trace()["ending_chance"]
    assert chances.median() == pytest.approx(0.2)


@pytest.mark.parametrize(("problem", "steps"), [("FrozenLake-v1", 4000), ("CartPole-v1", 2000)])
def test_an_advantage_moves_the_terminations(problem, steps):
    class Pushed(sojourn.OptionCritic):
        push: float = 0.0

        def termination_advantage(self, usual, values):
            return self.push

    staying, leaving = (train(problem, Pushed(push=push), steps=steps) for push in (5.0, -5.0))
    assert staying.result["option_length"] > 2 * leaving.result["option_length"]


def test_a_hook_may_be_a_class_method():
    class Always(sojourn.OptionCritic):
        @classmethod
        def termination_chance(cls, learnt, values):
            return 1.0

    assert train("four-rooms", Always, steps=100).result["option_length"] == 1


def test_a_rule_that_mixes_states_is_refused():
    class Careless(sojourn.OptionCritic):
        def termination_chance(self, learnt, values):
            return np.where(values < values.max() - 0.05, 1.0, learnt)

    with pytest.raises(sojourn.InputError, match="axis=-1"):
        train("four-rooms", Careless)


def test_a_chance_must_be_one():
    with pytest.raises(sojourn.TrainingError, match="from 0 to 1"):
        train("four-rooms", FixedChance(chance=2), steps=100)


def test_an_agent_in_a_package_imports_the_rest_of_it(command, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_lab").mkdir()
    Path("my_lab/__init__.py").touch()
    Path("my_lab/rates.py").write_text("RATE, CHANCE = 0.25, 0.5")
    imports = "from .rates import RATE\nfrom my_lab.rates import CHANCE\n"
    source = DOUBLE_Q.replace("rate: float = 0.1", "rate: float = RATE")
    Path("my_lab/q.py").write_text(
        imports + source.replace("epsilon: float = 0.1", "epsilon: float")
    )
    assert "required" in command("list", "my_lab/q.py:DoubleQ").out
    asked = "--agent", "my_lab/q.py:DoubleQ", "--set", "epsilon=0.5", "--steps", 50, "--out", "run"
    command("train", "four-rooms", *asked)
    assert sojourn.Run.open("run").manifest.settings["learning_rate"] == 0.25
    Path("my_lab/rates.py").write_text("RATE, CHANCE = 0.5, 0.5")
    assert "rates.py has changed" in command.refusal("resume", "run", "--steps", 60)
