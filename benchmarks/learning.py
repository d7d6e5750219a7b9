"""Learning SMDPs: `python benchmarks/learning.py [samples] [criss-cross] [queues]`."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize_scalar

import queues
import sojourn
from sojourn.core.parallel import local_pool

CASES = Path(__file__).parents[1] / "tests" / "cases" / "published"


def trained(problem, agent, seed, **budget):
    with TemporaryDirectory() as out:
        run = sojourn.train(
            problem, agent, seed=seed, out=out, figures=False, progress=False, **budget
        )
        return run.policy, run.result


def gap_from_samples(name, agent, seed):
    """On a model the tables see sampled next states and mean durations; the network sees samples of both."""
    if agent == "actor-critic":
        return trained(name, sojourn.ActorCritic(expectations=False), seed, steps=100_000)[1]["gap"]
    return trained(name, agent, seed)[1]["gap"]


def samples():
    with local_pool(None) as pool:
        for name in (
            CASES / "tijms_maintenance.csv",
            CASES / "howard_foreman.csv",
            "actor-example",
        ):
            for agent in ("q-learning", "sarsa", "actor-critic"):
                gaps = list(pool.map(partial(gap_from_samples, name, agent), range(10)))
                print(
                    f"{Path(name).stem}, {agent}: median {np.median(gaps):.2%}, worst {max(gaps):.2%}",
                    flush=True,
                )


def criss_cross(seeds=3, steps=500_000):
    model = sojourn.load("criss-cross")
    best = sojourn.solve(model).gain

    def excess(policy):
        return 100 * (sojourn.evaluate(model, policy).gain / best - 1)

    rules = [{s: model.dynamics.actions(s)[place] for s in model.states} for place in (0, -1)]
    print(f"the better priority rule: {min(map(excess, rules)):.2f}% over the optimum", flush=True)
    for seed in range(seeds):
        policy, _ = trained(model.dynamics, "actor-critic", seed, steps=steps)
        print(f"seed {seed}: {excess(policy):.3f}% over the optimum", flush=True)


def at_best_constant_speed(arrival):
    """One queue's gain, if it serves at one speed whenever it has a job."""
    model = queues.queues([arrival]).listed()

    def gain(speed):
        return sojourn.evaluate(model, {jobs: (speed * any(jobs),) for jobs in model.states}).gain

    return minimize_scalar(gain, bounds=(arrival, queues.FASTEST)).fun


def eight_queues(seeds=3):
    import resource

    model, best = queues.queues(), queues.optimum()
    constant = sum(map(at_best_constant_speed, queues.ARRIVALS))
    print(f"the best constant speeds: {constant / best - 1:.2%} over the optimum", flush=True)
    for seed in range(seeds):
        policy, _ = trained(model, "actor-critic", seed)
        estimate = sojourn.evaluate(model, policy, steps=1_000_000)
        low, high = np.array(estimate.interval) / best - 1
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"seed {seed}: {estimate.score / best - 1:.2%} over the optimum "
            f"({low:.2%} to {high:.2%}), in {memory:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    for each in sys.argv[1:] or ["queues", "samples", "criss-cross"]:
        {"samples": samples, "criss-cross": criss_cross, "queues": eight_queues}[each]()
