import json

import gymnasium as gym
import numpy as np
import pytest

import sojourn
from layouts import matches, rooms
from truth import CASES

MAPS = json.loads((CASES / "maps" / "expected.json").read_text())


@pytest.mark.parametrize("name", MAPS)
def test_the_doorways_of_the_known_maps(command, name):
    found = command.json("subgoals", CASES / "maps" / name, "--seed", 3)
    doorways = [tuple(map(int, each.split(","))) for each in MAPS[name]["doorways"]]
    assert found["count"] == len(doorways) and matches(found["subgoals"], doorways)
    assert found["stable"] and found["steps"] <= 500 * len(found["regions"])


@pytest.mark.parametrize("seed", range(6))
def test_the_doorways_of_random_layouts(seed):
    text, doorways = rooms(seed, 1 + seed % 3, 3, sides=(4, 16))
    assert matches(sojourn.subgoals(sojourn.Grid.parse(text), seed=seed).subgoals, doorways)


def test_a_long_hall_has_none_and_a_wide_doorway_is_one(command, tmp_path):
    (tmp_path / "hall.txt").write_text(("." * 60 + "\n") * 4)
    assert "no subgoals" in command("subgoals", "hall.txt").out
    lines = ["." * 10 + ("." if row in (4, 5) else "#") + "." * 10 for row in range(10)]
    assert sojourn.subgoals(sojourn.Grid.parse("\n".join(lines))).count == 1


def test_states_need_no_coordinates():
    env = sojourn.load("sojourn/FourRooms-v0")().unwrapped
    order = np.random.default_rng(0).permutation(len(env.cells))
    shuffled = gym.wrappers.TransformObservation(env, order.__getitem__, env.observation_space)
    cells = [
        env.cells[np.argsort(order)[int(name)]] for name in sojourn.subgoals(shuffled).subgoals
    ]
    assert matches([f"{row},{column}" for row, column in cells], [(3, 6), (6, 2), (7, 9), (10, 6)])


class TwoRooms(gym.Env):
    """A point in two rooms, joined by a gap in the middle of a thick wall."""

    observation_space, action_space = gym.spaces.Box(0, 2, (2,)), gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point = np.float32([0.5, 0.5])
        return self.point, {}

    def step(self, action):
        moved = self.point + 0.1 * action
        blocked = abs(moved[0] - 1) < 0.12 and abs(moved[1] - 0.5) > 0.08
        if not blocked and (moved > 0).all() and (moved < [2, 1]).all():
            self.point = moved
        return self.point, 0.0, False, False, {}


def test_vectors_are_clustered(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sojourn.agents.deep.survey._MOST_STEPS", 3000
    )  # the options are tested elsewhere
    found = sojourn.subgoals(TwoRooms, out="found")
    assert found.count == 1 and min(np.bincount(list(found.regions.values()))) > 30
    assert (tmp_path / "found" / "subgoals.png").exists()


def test_an_option_goes_through_a_doorway_that_it_starts_in():
    """It could slip out of its regions there, whichever action it takes."""
    ways = {
        "3,6": {"left", "right"},
        "10,6": {"left", "right"},
        "6,2": {"up", "down"},
        "7,9": {"up", "down"},
    }
    for seed in range(12):
        for option in sojourn.subgoals("four-rooms", seed=seed).options:
            doorways = ways.keys() & option.policy.keys()
            assert doorways and all(option.policy[each] in ways[each] for each in doorways)
