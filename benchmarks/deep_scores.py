"""Scores over seeds: `python benchmarks/deep_scores.py PROBLEM AGENT,… STEPS SEED,… [NAME=VALUE …]`."""

import sys
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory

import sojourn
from sojourn.agents.catalogue import as_agent
from sojourn.core.parallel import local_pool


def trial(problem, steps, settings, pair):
    name, seed = pair
    with TemporaryDirectory() as out:
        agent = as_agent(name, settings)
        return sojourn.train(
            problem, agent, steps=steps, seed=int(seed), out=out, jobs=1, progress=False
        ).result


def main(problem, agents, steps, seeds, *settings):
    run = partial(trial, problem, int(steps) or None, dict(pair.split("=") for pair in settings))
    with local_pool(None) as pool:
        for result in pool.map(run, product(agents.split(","), seeds.split(","))):
            line = "{problem} {agent} seed {seed}: {score:.1f} ± {score_error:.1f}, "
            line += "{steps:,} steps, {seconds:.0f} s"
            if "options" in result:
                usage = " ".join(f"{share:.0%}" for share in result["option_usage"])
                line += f"; options last {{option_length:.1f}} steps, used {usage}"
            print(line.format(**result), *settings, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
