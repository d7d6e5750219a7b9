"""Whether options earn their keep: `python benchmarks/options.py [subgoals] [reuse] [race]`."""

import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

import sojourn
from layouts import matches, rooms
from reuse import reuse
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan

MAPS = Path(__file__).parents[1] / "tests" / "cases" / "maps"


def subgoals():
    known = json.loads((MAPS / "expected.json").read_text())
    cases = {
        name: [
            (
                sojourn.Grid.read(MAPS / name),
                [tuple(map(int, cell.split(","))) for cell in each["doorways"]],
            )
        ]
        * 20
        for name, each in known.items()
    }
    layouts = (rooms(seed, 1 + seed % 4, 2 + seed % 3, sides=(4, 15)) for seed in range(100, 140))
    cases["random layouts"] = [(sojourn.Grid.parse(text), doorways) for text, doorways in layouts]
    for name, maps in cases.items():
        found = [sojourn.subgoals(grid, seed=seed) for seed, (grid, _) in enumerate(maps)]
        right = sum(
            matches(each.subgoals, doorways)
            for each, (_, doorways) in zip(found, maps, strict=True)
        )
        most = max(each.steps / len(each.regions) for each in found)
        print(
            f"{name}: {right} of {len(maps)} right, in at most {most:.0f} steps per state",
            flush=True,
        )


def trained(problem, agent, seed, episodes):
    """What `train` does, without the files."""
    with closing(plan(problem, agent, Budget(episodes=episodes)).build(seed)) as learner:
        while learner.progress < 1:
            learner.advance(10**8)
        length = problem.score(learner.policy(), seed).episode_length
        return learner.summary() | {"episode_length": length, "steps": learner.steps}


def race():
    """Every count is scored on 10 fresh seeds, by the mean length of its trained policy's episodes."""
    for name, cap, goals in (("four-rooms", 8, 10), ("nine-rooms", 16, 3)):
        losses, shares, counts = [], [], []
        for seed in range(goals):
            problem, agent = (
                pose(sojourn.load(name), seed),
                sojourn.OptionCritic(options="auto", max_options=cap),
            )
            raced, swept = (
                trained(problem, each, seed, 1000)
                for each in (agent, agent.changed(search="sweep"))
            )
            fixed = (
                sojourn.OptionCritic(options=n, initial_options="subgoals")
                for n in range(1, cap + 1)
            )
            fresh = [
                np.mean(
                    [trained(problem, each, 100 + k, 1000)["episode_length"] for k in range(10)]
                )
                for each in fixed
            ]
            losses.append(fresh[raced["options"] - 1] / min(fresh) - 1)
            shares.append(raced["steps"] / swept["steps"])
            counts.append(raced["options"])
        print(
            f"{name}: counts {counts}, {np.mean(losses):.1%} behind the best count (worst "
            f"{max(losses):.1%}), with at most {max(shares):.0%} of the sweep's steps",
            flush=True,
        )


if __name__ == "__main__":
    for each in sys.argv[1:] or ["subgoals", "reuse", "race"]:
        {"subgoals": subgoals, "reuse": reuse, "race": race}[each]()
