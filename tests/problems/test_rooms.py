"""Maps with arguments: their continuous and pixel forms, and a goal that moves."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sojourn

MOVE = {"goal": (11, 11), "new_goal": (2, 10), "goal_moves_after": 30_000}


@pytest.mark.parametrize("form", ["Continuous", "Pixels"])
def test_the_forms_are_gymnasium_environments(form):
    check_env(gym.make(f"sojourn.gym:sojourn/FourRooms{form}-v0").unwrapped, skip_render_check=True)


def test_no_move_enters_or_crosses_a_wall_and_the_picture_shows_the_position():
    vectors, pixels = (
        gym.make(f"sojourn.gym:sojourn/FourRooms{f}-v0") for f in ("Continuous", "Pixels")
    )
    lines, rng = sojourn.load("four-rooms").lines, np.random.default_rng(0)
    before, _ = vectors.reset(seed=0)
    pixels.reset(seed=0)
    for action in rng.integers(4, size=400).repeat(4):
        (x, y), image = vectors.unwrapped.step(action)[0], pixels.unwrapped.step(action)[0]
        assert lines[int(y)][int(x)] != "#" and np.abs(before - (x, y)).max() <= 1
        brightest = np.argwhere(image == 255).mean(axis=0) + 0.5
        assert brightest / 4 == pytest.approx((y, x), abs=0.15)
        before = np.array([x, y])


@pytest.mark.parametrize("agent", ["option-critic", "oc-sqo"])
@pytest.mark.parametrize("seed", range(3))
def test_they_recover_and_are_scored_on_the_goal_in_force(agent, seed):
    run = sojourn.train(
        "four-rooms",
        agent,
        steps=60_000,
        eval_every=10_000,
        arguments=MOVE,
        seed=seed,
        figures=False,
    )
    grid = sojourn.load("four-rooms")
    first, second = (
        sojourn.pose("four-rooms", arguments={"goal": MOVE[key]}).best_score().episode_length
        for key in ("goal", "new_goal")
    )
    lengths = run.evaluations["episode_length"]
    assert second < 0.7 * first and first <= lengths[2] < 1.3 * first
    assert run.result["optimal_episode_length"] == second <= lengths[5] < 1.3 * second
    assert run.result["best"]["step"] > 30_000
    assert sojourn.evaluate(grid, run, steps=2000).origin.goal == MOVE["new_goal"]


def test_the_paper_s_option_critic_does_not_start_over():
    problem = sojourn.pose("four-rooms")
    assert not sojourn.OptionCritic.as_published().resolved(problem, sojourn.Budget(1000)).adapts


def test_ends_that_are_a_matter_of_chance_raise_no_alarm():
    runs = [
        sojourn.train(
            "Blackjack-v1", sojourn.OptionCritic(adapts=adapts), steps=10_000, figures=False
        )
        for adapts in (True, False)
    ]
    assert runs[0].metrics.equals(runs[1].metrics)


@pytest.mark.parametrize(
    ("problem", "agent"), [("four-rooms", "oc-sqo"), ("four-rooms-continuous", "ppo")]
)
def test_a_run_that_is_stopped_before_the_move_resumes_to_the_same_end(problem, agent):
    keywords = {"steps": 4000, "arguments": MOVE | {"goal_moves_after": 2500}, "figures": False}
    whole = sojourn.train(problem, agent, **keywords)
    sojourn.train(problem, agent, out="cut", callback=lambda progress: progress.stop(), **keywords)
    assert sojourn.resume("cut", steps=4000).metrics.equals(whole.metrics)


def test_compare_counts_the_steps_from_the_move():
    experiment = {"problems": "four-rooms", "arguments": MOVE, "agents": "oc-sqo", "seeds": 1}
    experiment |= {"steps": 40_000, "eval_every": 2000, "threshold": 40}
    assert 0 < sojourn.compare(experiment, jobs=1).trials["steps_to_threshold"][0] <= 6000


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("goal=0,0", "is not floor"),
        ("goal=middle", "a row and a column"),
        ("goal_move_after=5", "Did you mean 'goal_moves_after'"),
        ("new_goal=2,2", "needs goal_moves_after"),
        ("goal_moves_after=9000", "Give a budget of more steps"),
    ],
)
def test_mistakes_are_named(command, argument, words):
    arguments = "--agent", "sarsa", "--steps", 5000, "--argument", argument
    assert words in command.refusal("train", "four-rooms", *arguments)


def test_a_map_made_in_python_takes_arguments():
    grid = sojourn.Grid.parse("######\n#S..G#\n######")
    run = sojourn.train(grid, "q-learning", arguments={"goal": (1, 2)}, steps=200, figures=False)
    assert sojourn.resume(run.path, steps=400).manifest.goal == (1, 2)
