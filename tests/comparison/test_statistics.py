"""What `compare` reports, against values worked out by hand; and experiments given as dicts."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import seed_intervals
import sojourn
from own_agents import DOUBLE_Q, FixedChance, double_q
from sojourn.comparison.statistics import interval
from sojourn.report import comparison_folder
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr(comparison_folder, "comparison_figures", lambda _: [])


def compare(**experiment):
    with ThreadPoolExecutor(1) as worker:
        return sojourn.compare(experiment, jobs=worker)


class Improving(gym.Env):
    """Episodes of one step. The k-th pays k, whatever is done."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self):
        self.count = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.count += 1
        return 0, float(self.count), True, False, {}


@pytest.mark.parametrize(("law", "seeds"), [("normal", 5), ("exponential", 5), ("normal", 8)])
def test_the_interval_covers(law, seeds):
    assert 0.935 < seed_intervals.coverage(seed_intervals.LAWS[law], seeds, 1000) < 0.985


def test_an_interval_beside_policies_that_never_end():
    assert interval(np.array([1, 2, 3, 4, np.inf])).tolist() == [1, np.inf]
    assert interval(np.full(5, -np.inf)).tolist() == [-np.inf, -np.inf]
    assert interval(np.full(6, 2.5)).tolist() == [2.5, 2.5]


@pytest.mark.parametrize(("threshold", "steps"), [(250, 260), (1000, None)])
def test_the_area_and_the_steps_of_a_straight_line(threshold, steps):
    found = compare(problems=[Improving], agents=["sarsa"], seeds=2, steps=500, threshold=threshold)
    (entry,) = found.record.problems[0].entries
    assert entry.auc.iqm == pytest.approx(250.5)
    assert entry.steps_to_threshold.values == [steps, steps]


def test_evaluated_curves_and_paired_differences():
    agents = {"q": sojourn.QLearning(), "bold": sojourn.Sarsa(epsilon=0.9)}
    terms = {"steps": 250, "eval_every": 100}
    entries = [{"agent": agent, "name": name} for name, agent in agents.items()]
    found = compare(
        problems=[MAINTENANCE], agents=entries, seeds=5, threshold=0.5, baseline="bold", **terms
    )
    curves = {
        name: np.array(
            [
                sojourn.train(MAINTENANCE, agent, seed=seed, figures=False, **terms).evaluations[
                    "score"
                ]
                for seed in range(5)
            ]
        )
        for name, agent in agents.items()
    }
    (problem,) = found.record.problems
    areas = {name: curve @ [0.4, 0.4, 0.2] for name, curve in curves.items()}
    assert problem.entries[0].auc.values == pytest.approx(areas["q"])
    firsts = [
        next((n for n, y in zip((100, 200, 250), c, strict=True) if y <= 0.5), None)
        for c in curves["q"]
    ]
    assert problem.entries[0].steps_to_threshold.values == firsts and any(firsts)
    (difference,), gaps = problem.differences, (curves["q"] - curves["bold"])[:, -1]
    assert (difference.name, difference.baseline) == ("q", "bold") and gaps.any()
    assert difference.score.iqm == pytest.approx(stats.trim_mean(gaps, 0.25), abs=1e-9)
    assert (difference.better, difference.worse) == ((gaps < -1e-9).sum(), (gaps > 1e-9).sum())
    assert difference.auc.values == pytest.approx(areas["q"] - areas["bold"], abs=1e-9)
    assert "seed by seed" in found.report().read_text()


def test_arguments_and_options_reach_the_trials():
    lakes = [{"problem": "FrozenLake-v1", "arguments": {"desc": [row]}} for row in ("SG", "SHG")]
    found = compare(problems=lakes, agents=["sarsa"], seeds=1, steps=200)
    assert found.trials["score"].tolist() == [1, 0]

    sojourn.subgoals("four-rooms", out="doors")
    agents = ["q-learning", {"agent": "q-learning", "options_from": "doors"}]
    found = compare(problems=["four-rooms"], agents=agents, seeds=1, episodes=30)
    alike = sojourn.train(
        "four-rooms", "q-learning", options_from="doors", episodes=30, figures=False
    )
    assert found.trials["episode_length"][1] == alike.result["episode_length"]
    assert found.trials["options"].fillna(0).tolist() == [0, 4]


def test_trials_are_reused_only_where_a_change_would_be_seen():
    def ran(problem, agent, **more):
        asked = {"seeds": 1, "steps": 100, "discount_rate": 0.1} | more
        return compare(problems=[problem], agents=[agent], **asked).result["ran"]

    model, agent = sojourn.load(MAINTENANCE), double_q()
    assert [ran(model, agent), ran(model, agent), ran(model, agent, threshold=1)] == [1, 0, 0]
    assert ran(model, double_q(DOUBLE_Q.replace("< 0.5", "< 0.6"))) == 1
    assert [ran(model, sojourn.Sarsa(epsilon=each)) for each in (0.1, 0.1, 0.2)] == [1, 0, 1]
    assert [ran(model, FixedChance()), ran(model, FixedChance())] == [1, 1]
    assert [ran(Improving, "sarsa"), ran(Improving, "sarsa")] == [1, 1]


def test_a_trial_has_no_checkpoint_to_extend():
    found = compare(problems=["four-rooms"], agents=["sarsa"], seeds=1, steps=100)
    trial = found.path / "trials" / found.trials["run"][0]
    with pytest.raises(sojourn.InputError, match="no checkpoint"):
        sojourn.resume(trial, steps=200)
    assert sojourn.Run.open(trial).finished


def test_problems_that_are_alike_only_in_name_have_their_own_trials():
    script = (
        "from pathlib import Path\nimport sojourn\n"
        "cost = float(Path(__file__).with_name('cost.txt').read_text())\n"
        "model = sojourn.SMDP.from_function(lambda *_: sojourn.Outcome(0, cost=cost), actions=[0], start=[0])"
    )
    for folder, cost in (("a", "1"), ("b", "100")):
        Path(folder).mkdir()
        Path(folder, "m.py").write_text(script)
        Path(folder, "cost.txt").write_text(cost)
    posed = [
        {"name": name, "problem": sojourn.pose("a/m.py:model", discount_factor=factor)}
        for name, factor in (("x<", 0.5), ("x>", 0.9))
    ]
    found = compare(
        problems=["a/m.py:model", "b/m.py:model", *posed], agents="sarsa", seeds=1, steps=9
    )
    assert found.trials["score"].tolist() == pytest.approx([1, 100, 2, 10])


def test_a_file_that_an_argument_names_is_watched():
    problem = {"problem": "sojourn/Map-v0", "arguments": {"map": "own.txt"}}
    for lines, ran in (("S.G", 1), ("S.G", 0), ("S..G", 1)):
        Path("own.txt").write_text(lines)
        assert compare(problems=[problem], agents="sarsa", seeds=1, steps=9).result["ran"] == ran


def test_a_search_is_not_credited_with_its_final_policy_from_the_start():
    sweep = sojourn.OptionCritic.as_published().changed(max_options=1)
    agents = [sojourn.OptionCritic(options=1), {"agent": sweep, "name": "sweep"}]
    found = compare(problems="four-rooms", agents=agents, seeds=1, steps=100_000, eval_every=1000)
    flat, swept = found.trials["auc"]
    assert swept > flat > found.trials["episode_length"].max()
