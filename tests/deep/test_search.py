"""How a deep OC-SQO follows its options, and where it searches."""

from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sojourn
from sojourn.agents.deep.guide import Guide
from sojourn.agents.deep.landmark_steps import LandmarkSteps
from sojourn.agents.deep.reaching import ReachLearner
from sojourn.agents.oc_sqo.exploration import Exploration
from sojourn.experience.landmarks import Landmarks, Visit
from sojourn.policies.pilot import Pilot
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import Encoder

LEFT, RIGHT = 0, 1


def test_a_stalled_option_makes_detours_but_never_a_fatal_or_forbidden_one():
    pilot, rng = Pilot(target=0, patience=10_000), np.random.default_rng(0)
    values, mask = np.array([[0.5], [0.4], [0.01], [0.9]]), np.array([True, True, True, False])
    moves = [pilot.move(values, np.array([9.0]), 3.0, np.argmax, mask, rng) for _ in range(900)]
    assert set(moves) == {0, 1}
    assert "".join(map(str, moves)).count("111") > 30


def test_an_option_that_gets_nearer_makes_no_detour():
    pilot, rng = Pilot(target=0, patience=10_000), np.random.default_rng(0)
    moves = [
        pilot.move(value * np.array([[1], [0.9]]), np.array([9.0]), 3.0, np.argmax, None, rng)
        for value in np.linspace(0.1, 1, 900)
    ]
    assert np.mean(moves) < 0.08


def test_an_explorer_knows_where_this_search_has_not_been():
    landmarks = Landmarks(Encoder(describe(spaces.Box(0, 20, (1,)))))
    steps = LandmarkSteps(dimensions=1, moves=2)

    def walk(place, moves):
        for move in moves:
            before, place = place, np.clip(place + 2 * move - 1, 0, 20)
            if visit := landmarks.visit(np.float32([[before]]), np.float32([[place]])):
                steps.add(visit, np.array([move]), np.zeros(1, bool), np.zeros(1), None)

    def novelty(place):
        return (
            steps.novelty(landmarks.places(np.float32([[place]]))[0], landmarks).round(3).tolist()
        )

    walk(0, ([RIGHT] * 22 + [LEFT] * 22) * 100)
    assert novelty(10) == [0, 0]
    steps.begin_search()
    assert novelty(10) == [1, 1] and novelty(0) == [0, 1]  # the wall leads nowhere new
    walk(5, [RIGHT] * 5)
    assert novelty(10) == [0, 1] and novelty(6) == [1, 0]


@pytest.mark.parametrize(("relied_on", "bursts"), [(True, 1000), (False, 200 + 800 // 16)])
def test_endless_new_places_keep_only_options_in_use_learning_quickly(
    relied_on, bursts, monkeypatch
):
    monkeypatch.setattr(Guide, "learner", learner := Mock())
    guide = Guide(Mock(count=1), Mock(), np.arange(2), discount=0.99, seed=0)
    for _ in range(1000):
        guide.unlearnt_steps += 128
        guide.quiet_bursts = 0  # as a new landmark does
        guide.learn(relied_on=relied_on)
    assert learner.learn.call_count == bursts


class Stony(gym.Wrapper):
    """A corridor whose reward is at its far end, and where the first and tenth steps are penalised."""

    def __init__(self):
        corridor = sojourn.Grid.parse("\n".join(["#" * 44, "#S" + "." * 40 + "G#", "#" * 44]))
        super().__init__(sojourn.pose(corridor, arguments={"form": "continuous"}).make_env())
        self.steps = 0

    def step(self, action):
        position, reward, *rest = self.env.step(action)
        self.steps += 1
        return position, reward - (self.steps in (1, 10)), *rest


def test_a_penalty_does_not_end_the_search():
    exploration = Exploration(searches_from=500)
    exploration.note_penalty(400, of_the_flat=True)
    assert not exploration.is_searching(599) and exploration.share(600, options_help=False) == 0.5
    assert exploration.share(600, options_help=False, flat_struggles=True) == 1 / 8
    assert exploration.share(1_000_000, options_help=False) == 0.05


def test_a_far_reward_is_found_after_a_penalty():
    run = sojourn.train(Stony, "oc-sqo", steps=10_000, figures=False)
    assert run.result["exploration_steps"] > 0 and run.score > 0.8


def test_a_flat_agent_that_finds_rewards_by_itself_has_a_head_start():
    near = {"steps": 2500, "arguments": {"goal": (2, 2)}, "figures": False}
    ours, flat = (
        sojourn.train("nine-rooms-continuous", each, **near) for each in ("oc-sqo", "ppo")
    )
    assert ours.metrics.equals(flat.metrics) and "rewards by itself" in ours.result["verdict"]


def test_a_later_run_inherits_the_hazards_and_not_the_old_goal():
    old, new = ReachLearner(1, 3, seed=0), ReachLearner(1, 3, seed=1)
    points, at = np.zeros((3, 1), np.float32), np.zeros(3, int)
    goal_pit_and_mud = np.array([True, True, False]), np.array([0, 1, 0.75])
    old.add(Visit(points, points, points, at, None, None), np.arange(3), *goal_pit_and_mud, None)
    new.inherit(old.network.weights(1), old.steps.export())

    def kept_by_move(learner):
        _, moves, kept, _ = learner.steps.sample(100, np.random.default_rng(0))
        return dict(zip(moves.tolist(), kept.tolist(), strict=True))

    assert kept_by_move(old) == {0: 0, 1: 0, 2: 0.25}
    assert kept_by_move(new) == {0: 1, 1: 0, 2: 0.25}
