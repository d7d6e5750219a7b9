"""A run that is stopped in any way goes on to the uninterrupted run's result."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sojourn
from sojourn.training import loop
from toys import GoesWrong
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
RACE = sojourn.OptionCritic(options="auto", search="race")


def assert_same(run, other):
    assert (run.path / "metrics.csv").read_bytes() == (other.path / "metrics.csv").read_bytes()
    assert run.result | {"run": 0, "seconds": 0} == other.result | {"run": 0, "seconds": 0}


@pytest.mark.parametrize(
    ("problem", "agent", "budget"),
    [
        ("four-rooms", "sarsa", {"episodes": 300}),
        ("four-rooms", "oc-sqo", {"episodes": 100}),
        (MAINTENANCE, "option-critic", {"steps": 50_000}),
        (sojourn.SMDP.read(MAINTENANCE), "q-learning", {"steps": 50_000, "discount_rate": 0.1}),
        ("actor-example", sojourn.Actor(iterations=8), {"steps": 50_000, "discount_rate": 0.1}),
        ("four-rooms", sojourn.OptionCritic(form="deep", epochs=1), {"steps": 2000}),
        (
            MAINTENANCE,
            sojourn.DQN(warmup=100, gradient_steps=1),
            {"steps": 2000, "discount_rate": 0.1},
        ),
        ("service-rate", sojourn.ActorCritic(envs=8, rollout=16), {"steps": 2000}),
    ],
    ids=["sarsa", "oc-sqo", "option-critic", "q-learning", "actor", "deep", "dqn", "actor-critic"],
)
def test_after_a_full_disk(full_disk, problem, agent, budget):
    whole = sojourn.train(problem, agent, **budget)
    with full_disk(after=3), pytest.raises(sojourn.TrainingError, match="No space left"):
        sojourn.train(problem, agent, **budget, out="stopped")
    assert not sojourn.Run.open("stopped").finished
    assert_same(sojourn.resume("stopped"), whole)


@pytest.mark.parametrize(("sign", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_after_a_signal(sign, status):
    steps = 12_000_000
    arguments = [
        "train",
        MAINTENANCE,
        "--agent",
        "option-critic",
        "--steps",
        str(steps),
        "--out",
        "stopped",
    ]
    sooner = (
        "import sojourn.cli as c, sojourn.training.loop as t; t.CHECKPOINT_SECONDS = 0.05; c.main()"
    )
    with subprocess.Popen([sys.executable, "-c", sooner, *arguments]) as process:
        while process.poll() is None and not Path("stopped/checkpoint.safetensors").exists():
            time.sleep(0.01)
        with pytest.raises(sojourn.InputError, match="another process"):
            sojourn.resume("stopped")
        time.sleep(0.3)
        process.send_signal(sign)
    assert process.returncode == status
    assert_same(sojourn.resume("stopped"), sojourn.train(MAINTENANCE, "option-critic", steps=steps))


@pytest.mark.parametrize("after", [0, 9, 16, 23, 25])
def test_at_every_stage_of_a_race(full_disk, after):
    with full_disk(after), pytest.raises(sojourn.TrainingError):
        sojourn.train("four-rooms", RACE, steps=90_000, out="stopped")
    assert_same(
        sojourn.resume("stopped"),
        sojourn.train("four-rooms", RACE, steps=90_000, figures=False),
    )


def test_a_nan_reward_stops_the_run_and_keeps_the_checkpoint(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(sojourn.TrainingError, match="reward nan"):
        sojourn.train(GoesWrong(after=1000), "q-learning", steps=2000, out="stopped")
    with pytest.raises(sojourn.InputError, match="Pass it again"):
        sojourn.resume("stopped")
    run = sojourn.resume("stopped", problem=GoesWrong(after=10**9))
    assert run.metrics["step"].tolist() == list(range(1, 2001))


def test_runs_are_never_overwritten():
    first, second = (sojourn.train("four-rooms", "sarsa", episodes=2) for _ in range(2))
    assert first.path != second.path
    with pytest.raises(sojourn.InputError, match="never overwritten"):
        sojourn.train("four-rooms", "sarsa", out=first.path)


def test_a_newer_or_damaged_run_is_refused_by_name():
    run = sojourn.train("four-rooms", "sarsa", episodes=2)
    assert run.manifest.settings["epsilon"] > 0
    (run.path / "policy.safetensors").write_bytes(b"torn")
    with pytest.raises(sojourn.InputError, match=r"policy\.safetensors is missing or damaged"):
        _ = sojourn.Run.open(run.path).policy
    manifest = json.loads((run.path / "run.json").read_text())
    for change, words in (({"format_version": 99}, "version 99"), ({"seed": "x"}, "damaged: seed")):
        (run.path / "run.json").write_text(json.dumps(manifest | change))
        with pytest.raises(sojourn.InputError, match=words):
            sojourn.Run.open(run.path)
