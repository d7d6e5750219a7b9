from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sojourn
from sojourn.api.pose import pose
from sojourn.model.grid import Grid, counting_steps
from sojourn.simulation.estimate import simulate

FOUR_ROOMS = sojourn.load("four-rooms")


def test_known_optimal_lengths():
    assert sojourn.solve(counting_steps(FOUR_ROOMS.model((11, 11)))).score == pytest.approx(
        29.955, abs=5e-4
    )
    anywhere = Grid(tuple(line.replace("S", ".") for line in FOUR_ROOMS.lines))
    assert sojourn.solve(counting_steps(anywhere.model((7, 9)))).score == pytest.approx(
        12.056, abs=5e-4
    )


@pytest.mark.parametrize("name", ["FourRooms", "NineRooms", "SixteenRooms"])
def test_registered_maps_pass_check_env(name):
    env = gym.make(f"sojourn.gym:sojourn/{name}-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env.unwrapped.render().dtype == np.uint8


def test_an_own_map_through_gymnasium():
    Path("own.txt").write_text("S.G\n")
    env = gym.make("sojourn.gym:sojourn/Map-v0", map="own.txt", render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == "A.G"


@pytest.mark.parametrize("agent", ["q-learning", "option-critic"])
def test_exact_lengths_match_simulation_of_the_environment(agent):
    run = sojourn.train("four-rooms", agent, seed=3)
    problem = pose(FOUR_ROOMS, 3)
    lengths = [
        simulate(
            problem, *problem.stage(run.policy), seed, 3000, discounted=False, most_steps=3000
        ).episode_length
        for seed in range(10)
    ]
    assert np.mean(lengths) == pytest.approx(run.result["episode_length"], rel=0.04)


def test_maps_as_people_type_them():
    typed = (
        "\n\n"
        + "".join(f"  {line.lower().replace('.', ' ')} \r\n" for line in FOUR_ROOMS.lines)
        + "\n"
    )
    assert Grid.parse(typed).lines == FOUR_ROOMS.lines


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("S.x.G", "line 1, column 3"),
        ("S..\n.G", "line 2 has 2 cells"),
        ("S...", "no goal"),
        ("S.#G", "cannot be reached"),
        ("", "two floor cells"),
    ],
)
def test_a_bad_map_is_refused(text, words):
    with pytest.raises(sojourn.InputError, match=words):
        pose(Grid.parse(text), 0)
