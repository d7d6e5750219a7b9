"""The default OC-SQO on tables: one stream, options that come and go, and its verdict."""

import gymnasium as gym
import numpy as np
import pytest

import sojourn
from sojourn.agents.oc_sqo.contest import Contest, Role
from sojourn.agents.oc_sqo.option_plan import TO_THE_REWARD, option_plan
from sojourn.experience.counts import Counts, Steps
from sojourn.policies.index import NO_ACTION
from truth import CASES


def train(*arguments, **keywords):
    return sojourn.train(*arguments, figures=False, **keywords)


@pytest.mark.parametrize("seed", range(3))
def test_it_is_near_the_optimum_long_before_q_learning_has_a_route(seed):
    ours, flat = (train("nine-rooms", a, steps=40_000, seed=seed) for a in ("oc-sqo", "q-learning"))
    best = ours.result["optimal_episode_length"]
    assert ours.result["steps"] == 40_000
    assert ours.result["episode_length"] < 1.2 * best < flat.result["episode_length"] / 2


def test_the_options_that_it_keeps_lie_on_the_way_to_the_goal():
    run = train("nine-rooms", "oc-sqo", episodes=60, arguments={"goal": (23, 23)})
    assert len(run.result["subgoals"]) == len(run.options) == 12
    flat, to_the_reward, *to_doorways = run.result["option_names"]
    assert (flat, to_the_reward) == ("flat", "to the reward") and len(to_doorways) >= 4
    assert not {"to 4,16", "to 16,1"} <= set(to_doorways)  # these are on opposite detours
    assert run.result["options"] == len(run.policy.options)


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_names_the_policy_that_was_kept(seed):
    run = train("four-rooms", "oc-sqo", steps=3000 * 2 ** (seed % 5), seed=seed)
    count, verdict = run.result["options"], run.result["verdict"]
    assert run.policy.has_options == (count > 1) and len(run.result["option_usage"]) == count
    assert ("it kept the flat agent" if count == 1 else f"it kept {count} options") in verdict
    assert not verdict.startswith("Options help" if count == 1 else "Options do not")


def test_without_a_reward_the_verdict_is_inconclusive():
    run = train("sixteen-rooms", "oc-sqo", steps=300)
    assert run.result["options"] == 1 and run.result["verdict"].startswith(
        "Inconclusive: no option"
    )
    assert run.result["exploration_steps"] == 300


def test_on_a_process_without_end_it_is_q_learning():
    model = sojourn.SMDP.read(CASES / "published" / "tijms_maintenance.csv")
    ours, flat = (train(model, agent, steps=20_000) for agent in ("oc-sqo", "q-learning"))
    assert dict(ours.policy) == dict(flat.policy) and ours.metrics.equals(flat.metrics)
    assert ours.result["verdict"].startswith("Inconclusive")


def test_costs_that_only_an_end_stops_make_a_subgoal():
    run = train(
        lambda: gym.wrappers.TimeLimit(gym.make("CliffWalking-v1"), 200), "oc-sqo", steps=4000
    )
    assert run.score == -13


def test_a_setting_of_option_critic_asks_for_the_race():
    run = train("four-rooms", sojourn.OptionCritic(options="auto", candidate_seeds=2), episodes=8)
    assert run.manifest.settings["search"] == "race"
    with pytest.raises(sojourn.InputError, match="'temperature' has no effect"):
        train("four-rooms", sojourn.OptionCritic(options="auto", search="grow", temperature=2))


def contest_of(flat, options):
    contest = Contest()
    contest.steps[:] = 500, 500, 0
    for role, returns in ((Role.FLAT, flat), (Role.OPTIONS, options)):
        ones = np.ones(len(returns))
        contest.record(role, np.column_stack([999 * ones, ones, returns, returns]))
    return contest


@pytest.mark.parametrize("chance", [0.05, 0.5, 0.95])
def test_equal_candidates_are_seldom_told_apart(chance):
    rng = np.random.default_rng(0)
    draws = (
        contest_of(1.0 * (rng.random(300) < chance), 1.0 * (rng.random(8) < chance))
        for _ in range(500)
    )
    assert np.mean([contest.standing().clear for contest in draws]) < 0.02


def test_the_last_episodes_are_judged_too():
    run = train("nine-rooms", "oc-sqo", episodes=20, seed=1)
    assert all(each["score"] is not None for each in run.result["candidates"])


def test_options_that_lose_rest_until_the_steps_have_doubled():
    contest = contest_of(np.arange(10.0) + 20, np.arange(10.0))
    assert contest.shares(has_options=True, exploring=0).tolist() == [1, 0, 0]
    contest.steps[Role.FLAT] += 1000
    assert contest.shares(has_options=True, exploring=0)[Role.OPTIONS] > 0
    assert not contest_of(np.zeros(4), np.ones(4)).standing().clear


def test_the_option_to_the_reward_is_the_counted_models_best_policy():
    model = sojourn.load("four-rooms").model(goal=(9, 9))
    rows, rng = model.rows, np.random.default_rng(0)
    taken = np.repeat(np.arange(len(rows)), 3000)
    place = rows.first[taken]
    within = rows.probability.cumsum()
    outcome = np.searchsorted(within, taken + rng.random(len(taken))).clip(
        place, rows.first[taken + 1] - 1
    )
    state, ones = rows.target[outcome].astype(np.int64), np.ones(len(taken))
    counts = Counts(len(rows), len(model.states))
    ended = model.terminal[state]
    counts.add(Steps(taken, state, 1.0 * ended, 0.99 * ones, ones, ended))
    size = len(model.states)
    flat = np.where(model.terminal, NO_ACTION, model.first_row[:-1])
    none, unknown = np.zeros((size, 0), int), np.full(size, -1)
    plan = option_plan(counts.outcomes(), model.first_row, flat, none, unknown, np.ones(size), 0.99)
    live = np.flatnonzero(~model.terminal)
    policy = {model.states[i]: model.action_of(plan.rows[i, TO_THE_REWARD]) for i in live}
    best = sojourn.solve(model, discount_factor=0.99).score
    assert sojourn.evaluate(model, policy, discount_factor=0.99).score > 0.998 * best
    assert plan.beats_the_flat


def test_a_second_run_has_the_doorways_at_once_and_a_good_route_sooner(command):
    command("subgoals", "nine-rooms", "--out", "rooms")
    lengths = {}
    for earlier in (None, "rooms"):
        runs = [
            train("nine-rooms", "oc-sqo", options_from=earlier, steps=9000, seed=s)
            for s in range(5)
        ]
        lengths[earlier] = np.median([run.result["episode_length"] for run in runs])
    assert runs[0].result["agent"] == "oc-sqo" and len(runs[0].result["subgoals"]) == 12
    assert lengths["rooms"] < 75 < lengths[None]
    third = train("nine-rooms", "oc-sqo", options_from=runs[0], steps=500, out="third")
    assert len(sojourn.resume("third", steps=1000).result["subgoals"]) == len(third.options) == 12
