"""Options on new goals, and options as an SMDP."""

import numpy as np
import pytest

import sojourn
from sojourn import Option
from truth import CASES


@pytest.fixture(scope="module")
def doorways():
    return sojourn.subgoals("four-rooms")


def test_options_learn_new_goals_in_fewer_steps(doorways):
    def steps(**more):
        runs = (
            sojourn.train("four-rooms", "q-learning", episodes=200, seed=s, figures=False, **more)
            for s in range(16)
        )
        return sum(run.result["steps"] for run in runs)

    assert steps(options_from=doorways) < steps() / 1.5


def test_a_run_hands_on_its_options_and_the_next_resumes_without_it(command, full_disk, tmp_path):
    command("train", "four-rooms", "--agent", "oc-sqo", "--episodes", 40, "--out", "first")
    arguments = "train", "four-rooms", "--options-from", "first", "--seed", 5, "--episodes", 200
    whole = command.json(*arguments)
    assert whole["options"] == 4 and whole["episode_length"] < 1.3 * whole["optimal_episode_length"]
    with full_disk(after=4):
        command(*arguments, "--out", "second", status=1)
    assert "made for another" in command.refusal(
        "train", "FrozenLake-v1", "--options-from", "first"
    )
    (tmp_path / "first").rename("gone")
    assert command.json("resume", "second") | {"run": 0, "seconds": 0} == whole | {
        "run": 0,
        "seconds": 0,
    }


def test_options_on_an_environment():
    found = sojourn.subgoals("sojourn/FourRooms-v0")
    run = sojourn.train("sojourn/FourRooms-v0", "option-critic", options_from=found, episodes=100)
    assert run.result["episode_length"] < 50 and sum(run.result["option_usage"]) > 0.3


def wandering(model, seed):
    """Options with random actions, ends and starts."""
    rng, env = np.random.default_rng(seed), model.to_env()
    options = []
    for k in range(3):
        states = [state for state in model.states if rng.random() < 0.8]
        policy = {state: rng.choice(env.choices(state)) for state in states}
        options.append(Option(f"o{k}", policy, {state: rng.uniform(0.1, 0.9) for state in states}))
    return options


@pytest.mark.parametrize("name", ["tijms_maintenance", "howard_foreman", "tijms_channel_sharing"])
@pytest.mark.parametrize("rate", [0, 1e-7, 0.2])
def test_with_the_primitives_the_optimum_is_the_flat_one(name, rate):
    model = sojourn.SMDP.read(CASES / "published" / f"{name}.csv")
    flat = sojourn.solve(model, discount_rate=rate)
    over = sojourn.solve(
        sojourn.option_model(model, wandering(model, 0), primitives=True, discount_rate=rate)
    )
    assert over.values.to_numpy() == pytest.approx(flat.values.to_numpy(), rel=1e-7, abs=1e-7)
    assert over.score == pytest.approx(flat.score, rel=1e-9)


@pytest.mark.parametrize(("rate", "steps"), [(0, 20_000), (0.3, 40_000)])
def test_the_compiled_values_match_a_simulation_of_the_options(rate, steps):
    model = sojourn.SMDP.read(CASES / "published" / "howard_foreman.csv")
    options = {option.name: option for option in wandering(model, 1)}
    best = sojourn.solve(sojourn.option_model(model, list(options.values()), discount_rate=rate))
    env, rng = model.to_env(), np.random.default_rng(0)

    class CallAndReturn:
        def reset(self, seed=None):
            self.option = None

        def act(self, observation, info):
            state, option = model.states[observation], self.option
            if not option or state not in option.policy or rng.random() < option.termination[state]:
                self.option = options.get(best.policy[state])
            return env.actions.index(
                self.option.policy[state] if self.option else best.policy[state]
            )

    simulated = sojourn.evaluate(model, CallAndReturn(), discount_rate=rate, steps=steps)
    assert abs(simulated.score - best.score) < 4 * simulated.score_error < 0.1 * abs(best.score)


def test_the_loss_against_the_flat_optimum(command):
    command("subgoals", "four-rooms", "--out", "found")
    arguments = "solve", "four-rooms", "--options-from", "found"
    assert command.json(*arguments)["loss"] > 0.01
    assert command.json(*arguments, "--primitives", "--out", "both")["loss"] == 0


def test_what_cannot_be_compiled_is_refused():
    model = sojourn.SMDP.from_arrays([[0, 1], [1, 0]], state_index=[0, 1], cost=[1, 2])
    with pytest.raises(sojourn.InputError, match="never ends"):
        sojourn.option_model(model, [Option("round", {0: 0, 1: 0})])
    compiled = sojourn.option_model(model, [Option("across", {0: 0})], discount_rate=0.1)
    with pytest.raises(sojourn.InputError, match="compiled for the discount rate"):
        sojourn.solve(compiled, discount_rate=0.2)
