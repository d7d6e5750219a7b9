"""Visit counts over landmarks, the options that lead to them, and the deep OC-SQO."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sojourn
from sojourn.agents.deep.reaching import ReachLearner
from sojourn.experience.landmarks import MOST_LANDMARKS, Landmarks
from sojourn.networks.hardware import computing
from sojourn.policies.pilot import ARRIVAL, steps_for
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import Encoder
from sojourn.spaces.places import distances

HALLS = sojourn.Grid.parse("""
    #################
    #S....#....#....#
    #.....#.........#
    #..........#...G#
    #################
""")


def train(*arguments, **keywords):
    return sojourn.train(*arguments, figures=False, **keywords)


def counted(rows):
    landmarks = Landmarks(Encoder(describe(spaces.Box(-np.inf, np.inf, rows.shape[1:]))))
    visits = [
        landmarks.visit(rows[k : k + 8], rows[k + 1 : k + 9]) for k in range(0, len(rows) - 8, 8)
    ]
    return landmarks, visits


def test_landmarks_cover_what_was_seen_whatever_its_units_and_lose_no_visit():
    walk = np.random.default_rng(0).normal(size=(6001, 3)).cumsum(axis=0).astype(np.float32)
    (landmarks, _), (rescaled, _) = counted(walk), counted(walk * np.float32([1024, 1, 1 / 64]))
    assert landmarks.merged and len(landmarks) <= MOST_LANDMARKS
    assert landmarks.visits.sum() == 6000 and np.array_equal(landmarks.visits, rescaled.visits)
    apart = distances(landmarks.points, landmarks.points) + 1e9 * np.eye(len(landmarks))
    assert apart.min() > landmarks.radius
    assert landmarks.apart(landmarks.places(walk)).min(axis=1).max() < 3


def test_each_one_hot_state_is_a_landmark():
    states = np.random.default_rng(0).integers(10, size=1001)
    assert len(counted(np.eye(10, dtype=np.float32)[states])[0]) == 10


@pytest.mark.parametrize("masked", [False, True])
def test_the_options_values_are_the_steps_along_a_line(masked):
    """If `masked`, there is a third move, which is never allowed and so never learnt."""
    rng, line = np.random.default_rng(0), [10]
    for move in (moves := rng.integers(2, size=6000)):
        line.append(np.clip(line[-1] + 2 * move - 1, 0, 20))
    landmarks, visits = counted(np.float32(line)[:, None])
    learner = ReachLearner(1, 2 + masked, seed=0)
    masks = np.tile([True, True, False], (8, 2, 1)) if masked else None
    for visit, taken in zip(visits, moves.reshape(-1, 8), strict=False):
        if visit:
            learner.add(visit, taken, np.zeros(8, bool), np.zeros(8), masks)
    with computing(1):
        for _ in range(80):
            learner.learn(landmarks, rng)
    points = landmarks.places(np.arange(21, dtype=np.float32)[:, None])
    reach = learner.network.reach(points, len(landmarks))[:, :2]
    truth = np.ceil(distances(points, landmarks.points) - ARRIVAL * landmarks.radius - 1e-3)
    far = truth >= 2
    assert np.abs(steps_for(reach.max(axis=1)) - truth)[far].mean() < 1
    assert (reach.argmax(axis=1) == (points < landmarks.points.T))[far].all()


@pytest.mark.parametrize("agent", [sojourn.DQN, sojourn.PPO])
def test_the_bonus_spreads_the_visits(agent):
    def cells(bonus):
        seen = set()

        def noted(position):
            seen.add(tuple(position.astype(int)))
            return position

        def make():
            env = gym.make("sojourn.gym:sojourn/NineRoomsContinuous-v0")
            return gym.wrappers.TransformObservation(env, noted, env.observation_space)

        train(make, agent(bonus=bonus, fourier=True), steps=12_000)
        return len(seen)

    assert cells(0.05) > 1.3 * cells(0.0)


def test_where_no_subgoal_appears_it_is_ppo():
    ours, flat = (train("CartPole-v1", agent, steps=2000) for agent in ("oc-sqo", "ppo"))
    assert ours.metrics.equals(flat.metrics) and ours.score == flat.score
    assert ours.result["verdict"].startswith("Inconclusive: no place paid")


def test_options_reach_a_far_reward_and_carry_over_to_a_new_goal(command):
    Path("halls.txt").write_text("\n".join(HALLS.lines))
    floor = "halls.txt", "--argument", "form=continuous"
    first = command.json("train", *floor, "--agent", "oc-sqo", "--steps", 12_000, "--out", "first")
    assert first["score"] >= 0.9 and first["landmarks"] > 5
    second = command.json(
        "train", *floor, "--argument", "goal=1,10", "--options-from", "first", "--steps", 1500
    )
    assert second["agent"] == "oc-sqo" and second["score"] >= 0.9 and second["options"] > 1
    run = sojourn.Run.open(second["run"])
    x, y = run.stored_policy.library.coordinates[run.stored_policy.library.kept[0]]
    assert np.hypot(x - 10.5, y - 1.5) < 4 and (run.path / "figures" / "options.png").exists()
    assert run.trace()["option"].max() > 0
    assert "other observation" in command.refusal(
        "train", "MountainCar-v0", "--options-from", "first"
    )
    assert "max_options=1" in command.refusal("export", second["run"])


def test_pauses_change_nothing():
    keywords = {"steps": 2400, "arguments": {"goal": (5, 10)}}
    whole = train("four-rooms-continuous", "oc-sqo", **keywords)

    def stop(progress):
        if progress.steps > 1000:
            progress.stop()

    train("four-rooms-continuous", "oc-sqo", out="cut", callback=stop, eval_every=1100, **keywords)
    resumed = sojourn.resume("cut", steps=2400)
    assert resumed.metrics.equals(whole.metrics) and len(whole.metrics)
    assert np.array_equal(resumed.stored_policy.library.reach, whole.stored_policy.library.reach)


def test_the_subgoals_of_pictures_come_with_options(command):
    found = command.json("subgoals", "four-rooms-pixels", "--steps", 3000, "--out", "found")
    assert found["landmarks"] > 3 and found["steps"] <= 3000
    command("report", "found")
    run = train("four-rooms-pixels", "oc-sqo", options_from="found", steps=100)
    assert run.result["landmarks"] >= found["landmarks"]


def test_dqn_starts_from_its_old_network():
    old = train("MountainCar-v0", sojourn.DQN(hidden=8), steps=200)
    new = train("MountainCar-v0", sojourn.DQN(warmup=100), options_from=old, steps=16)
    seen = np.float32([-0.5, 0.01])
    assert np.array_equal(new.policy.values(seen), old.policy.values(seen))


def test_a_clock_and_noise_make_no_landmarks():
    rng = np.random.default_rng(0)
    walk = rng.normal(size=(2001, 1)).cumsum(axis=0)
    padded = np.column_stack([walk, np.arange(2001) / 100, rng.random(2001)])
    plain, cluttered = (counted(rows.astype(np.float32))[0] for rows in (walk, padded))
    assert np.array_equal(plain.visits, cluttered.visits)


def test_where_every_step_costs_ppo_explores_first():
    ours, flat = (train("MountainCar-v0", agent, steps=3000) for agent in ("oc-sqo", "ppo"))
    assert ours.metrics.equals(flat.metrics) and ours.result["exploration_steps"] == 0
