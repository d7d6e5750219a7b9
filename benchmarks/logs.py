"""`fit` on logs simulated from known models: `python benchmarks/logs.py LOGS ROWS`.

In each log the practice is a random policy or the best one, and departs from it at a random rate.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import sojourn
from sojourn.core.parallel import local_pool

CASES = Path(__file__).parents[1] / "tests" / "cases" / "published"


def random_model(rng, states=8, actions=3):
    """A model with widely varying times, and costs with a long tail."""
    chances = rng.dirichlet(np.full(states, 0.4), (states, actions))
    times, costs = rng.uniform(0.5, 3, chances.shape), rng.lognormal(2, 1, chances.shape)

    def outcomes(i, a):
        for j, chance in enumerate(chances[i, a]):
            yield sojourn.Outcome(
                j, chance, duration=sojourn.exponential(mean=times[i, a, j]), cost=costs[i, a, j]
            )

    return sojourn.SMDP.from_function(outcomes, actions=range(actions), start=[0])


def simulate(model, practice, deviation_rate, rows, rng):
    """The log, and the true gain of its mix of actions."""
    counts = np.diff(model.first_row)[model.row_state]
    usual = np.array(
        [model.action_of(row) == practice[model.states[i]] for row, i in enumerate(model.row_state)]
    )
    mix = (1 - deviation_rate) * usual + deviation_rate / counts
    steps, weights = model.rows.embedded(0.0), np.eye(len(model.states))[model.row_state].T * mix
    moves = np.zeros((len(mix), len(model.states)))
    np.add.at(
        moves, (np.repeat(np.arange(len(mix)), np.diff(steps.first)), steps.target), steps.weight
    )
    cost, time = model.sign * weights @ steps.cost, weights @ steps.time
    mixed = sojourn.SMDP.from_arrays(
        weights @ moves, state_index=np.arange(len(cost)), cost=cost, duration=time
    )

    env, records = model.to_env(), []
    env.reset(seed=int(rng.integers(2**31)))
    for chance_draw, pick in rng.random((rows, 2)):
        state, choices = env.state, env.choices(env.state)
        action = (
            choices[int(pick * len(choices))] if chance_draw < deviation_rate else practice[state]
        )
        _, reward, _, _, info = env.take(action)
        records.append((state, action, env.state, info["duration"], -model.sign * reward))
    columns = ["state", "action", "next_state", "duration", model.objective]
    return pd.DataFrame(records, columns=columns), sojourn.solve(mixed).gain


def trial(rows, seed):
    rng = np.random.default_rng(seed)
    name = ["random", "tijms_maintenance", "random", "howard_foreman"][seed % 4]
    model = random_model(rng) if name == "random" else sojourn.SMDP.read(CASES / f"{name}.csv")
    best, env = sojourn.solve(model), model.to_env()
    guess = {state: (own := env.choices(state))[rng.integers(len(own))] for state in model.states}
    practice = dict(best.policy) if seed % 3 == 0 else guess
    log, logged = simulate(model, practice, rng.choice([0.05, 0.2, 0.5, 1.0]), rows, rng)
    with TemporaryDirectory() as folder:
        log.to_csv(f"{folder}/log.csv", index=False)
        fit = sojourn.fit(f"{folder}/log.csv")
    policy = {str(state): action for state, action in practice.items()} | dict(fit.policy)
    true = sojourn.evaluate(model, policy).score
    return (
        fit.interval[0] <= true <= fit.interval[1],
        fit.verdict != "keep" and model.sign * (true - logged) > 1e-9,
        fit.verdict == "keep",
        abs(true / best.gain - 1),
        abs(np.ptp(fit.interval) / true),
    )


if __name__ == "__main__":
    logs, rows = map(int, sys.argv[1:])
    with local_pool(None) as pool:
        trials = np.array(list(pool.map(partial(trial, rows), range(logs))))
    covered, worse, kept, gap, width = trials.T
    print(
        f"covered {covered.mean():.1%}, worse than the logged practice {worse.mean():.1%}, "
        f"kept {kept.mean():.1%}, median width {np.median(width):.1%}; "
        f"gap to the optimum: median {np.median(gap):.2%}, worst {gap.max():.2%}"
    )
