"""Comparisons: on local cores and on a real Dask cluster, which listens on 127.0.0.1 alone."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats

import sojourn
from own_agents import FixedChance, double_q
from sojourn.comparison import statistics
from sojourn.comparison.ranking import verdict

EXPERIMENT = """
problems = ["four-rooms", { problem = "fragile.py:Fragile", steps = 300 }]
agents = ["q-learning", { agent = "option-critic", settings = { options = [1, 2] } }]
seeds = 2
episodes = 30
"""
FRAGILE = """
import os
from pathlib import Path
import gymnasium as gym

class Fragile(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("FrozenLake-v1", is_slippery=False))
        self.steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 100 and os.getpid() != {parent}:
            try:
                os.unlink({fuse!r})
            except FileNotFoundError:
                pass
            else:
                os.kill(os.getpid(), 9)
        if self.steps == 100 and Path({broken!r}).exists():
            raise KeyError("no fuel")
        return self.env.step(action)
"""


@pytest.fixture
def experiment(tmp_path):
    """While the file `fuse` exists, the first worker to meet it is killed midway through its trial."""
    paths = {"fuse": str(tmp_path / "fuse"), "broken": str(tmp_path / "broken")}
    Path("fragile.py").write_text(FRAGILE.format(parent=os.getpid(), **paths))
    Path("experiment.toml").write_text(EXPERIMENT)
    return "experiment.toml"


def test_every_kind_of_worker_gives_the_same_numbers_also_when_one_is_killed(command, experiment):
    alone = command.json("compare", experiment, "--jobs", 1, "--out", "alone")
    assert alone["finished"] == 12
    Path("fuse").touch()
    assert command.json("compare", experiment, "--jobs", 2, "--out", "local") == alone
    assert not Path("fuse").exists()

    Path("fuse").touch()
    local_only = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local_only) as cluster:
        with Client(cluster) as client:  # so that the workers cannot find the experiment's files
            Path("elsewhere").mkdir()
            client.run(os.chdir, str(Path("elsewhere").resolve()))
        there = "--cluster", cluster.scheduler_address
        assert command.json("compare", experiment, *there, "--out", "dask") == alone
        own = {"problems": ["four-rooms"], "agents": [double_q(), FixedChance], "steps": 2000}
        with Client(cluster) as client:
            client.run(exec, "import sys; sys.path[:] = [p for p in sys.path if 'tests' not in p]")
            sent = sojourn.compare(own | {"seeds": 1}, jobs=client.get_executor(pure=False)).trials
        for agent, length in zip(own["agents"], sent["episode_length"], strict=True):
            here = sojourn.train("four-rooms", agent, steps=2000, figures=False)
            assert length == here.result["episode_length"]
        search = (
            "train",
            "four-rooms",
            "--agent",
            "oc-sqo",
            "--set",
            "search=race",
            "--episodes",
            40,
        )
        assert command.json(*search, *there)["candidates"] == command.json(*search)["candidates"]
    assert not Path("fuse").exists()


def test_only_what_is_missing_is_run_and_a_failure_loses_nothing_else(command, experiment):
    Path("broken").touch()
    assert "no fuel" in command("compare", experiment, "--jobs", 1, status=1).out
    Path("broken").unlink()
    with ThreadPoolExecutor(1) as here:  # a new process would take longer than the trials
        assert sojourn.compare(experiment, jobs=here).result["ran"] == 6
        Path(experiment).write_text(EXPERIMENT.replace("[1, 2]", "[1, 3]"))
        edited = sojourn.compare(experiment, jobs=here)
    assert (edited.result["ran"], len(edited.trials)) == (4, 12)
    alike = sojourn.train("four-rooms", "q-learning", episodes=30, seed=1).result["episode_length"]
    assert edited.result["problems"][0]["entries"][0]["scores"][1] == alike


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("seeds", "seed", "seed"),
        ("episodes = 30", "", "no budget"),
        ("options =", "optoins =", "optoins"),
        ("[1, 2]", "[]", "empty list"),
        ("seeds = 2", "discount_rate = true", "discount"),
        ("seeds = 2", 'discount_rate = ""', "discount rate"),
        ("four-rooms", "absent.csv", "no such file"),
        ("four-rooms", "for-rooms", "four-rooms"),
        ("= 2", "= = 2", "not TOML"),
        ("seeds = 2", "seeds = 99999", "limit"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_trial(command, experiment, old, new, words):
    Path(experiment).write_text(EXPERIMENT.replace(old, new))
    assert words in command.refusal("compare", experiment)
    assert not Path("runs").exists()


def test_a_winner_needs_a_clear_interval():
    def winner(*samples):
        return verdict("p", dict(zip("ab", samples, strict=True)), lower_is_better=True)[0]

    rng = np.random.default_rng(0)
    scores = rng.normal(size=10)
    assert statistics.iqm(scores) == pytest.approx(stats.trim_mean(scores, 0.25))
    assert winner(scores + 5, scores) == "b" and winner(scores[:3] + 50, scores[:3]) is None
    assert winner(np.ones(5), np.ones(5) + 1e-15) is None
    assert sum(winner(*rng.normal(size=(2, 5))) is not None for _ in range(200)) <= 10
