"""New goals on continuous nine rooms: with the options of an earlier run, and with dqn and the bonus.

The earlier runs are the trials of `far_reward.toml`. Each is given four goals in the far room and four
anywhere. A run stops at the first evaluation whose policy reaches the goal in 90 of 100 fresh episodes.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import counted

import sojourn

PROBLEM = "nine-rooms-continuous"
WHERE = {"in the far room": {}, "anywhere": {"goal": "anywhere"}}
DQN = sojourn.DQN(bonus=0.05)
WAYS = {  # the agent, the entry whose run it starts from, its most steps, and the steps between looks
    "options": ("oc-sqo", "oc-sqo", 20_000, 25),
    "dqn afresh": (DQN, None, 60_000, 2000),
    "dqn, old network": (DQN, "dqn with the bonus", 60_000, 2000),
    "dqn, old network, greedy at once": (
        DQN.changed(exploration=0.001, warmup=128),
        "dqn with the bonus",
        60_000,
        1000,
    ),
}


def steps_to_succeed(way, earlier, where, seed):
    agent, _, most_steps, every = WAYS[way]
    if way.endswith("at once") and where == "in the far room":
        every = 128  # it is quick there, so it is looked at after every burst of learning
    problem, reached = sojourn.pose(PROBLEM, seed, arguments=WHERE[where]), []

    def look(progress):
        promising = progress.evaluation and progress.evaluation.score >= 0.7
        if promising and problem.score(progress.policy, seed).value >= 0.9:
            reached.append(progress.steps)
            progress.stop()

    with tempfile.TemporaryDirectory() as folder:
        sojourn.train(
            PROBLEM, agent, arguments=WHERE[where], options_from=earlier, steps=most_steps, seed=seed,
            eval_every=every, callback=look, out=Path(folder, "run"), progress=False, figures=False,
        )  # fmt: skip
    return min(reached, default=np.inf)


def main():
    comparison = sojourn.compare(Path(__file__).with_name("far_reward.toml"))
    runs = comparison.trials.set_index(["agent", "seed"])["run"]
    cases = [
        (
            way,
            entry and comparison.path / "trials" / runs[entry, source],
            where,
            10 + 4 * source + k,
        )
        for where, (way, (_, entry, _, _)), source, k in product(
            WHERE, WAYS.items(), range(5), range(4)
        )
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        steps = list(pool.map(steps_to_succeed, *zip(*cases, strict=True)))
    results = pd.DataFrame(cases, columns=["way", "earlier", "where", "seed"]).assign(steps=steps)
    for (where, way), own in results.groupby(["where", "way"], sort=False)["steps"]:
        print(f"{where}, {way}: {counted(own.tolist())}", own.tolist())


if __name__ == "__main__":
    main()
