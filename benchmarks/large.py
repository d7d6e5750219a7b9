"""`actor-critic` with its defaults on large models: `python benchmarks/large.py [NAME …] [--seeds 0 1 2]`.

A model that can be listed is priced exactly, and any other by the run's own simulation.
"""

import argparse
import resource
from tempfile import TemporaryDirectory

import sojourn

PROBLEMS = {
    "tandem": ("tandem", {}),
    "criss-cross": ("criss-cross-heavy", {}),
    "6": ("reentrant", {"classes": 6}),
    "9": ("reentrant", {"classes": 9}),
    "21": ("reentrant", {"classes": 21}),
    "lost-4": ("lost-sales", {"penalty": 4}),
    "lost-9": ("lost-sales", {"penalty": 9}),
}


def trained(name, seed):
    problem, arguments = PROBLEMS[name]
    model = sojourn.load(problem, arguments=arguments)
    with TemporaryDirectory() as out:
        run = sojourn.train(
            model, "actor-critic", seed=seed, out=out, figures=False, progress=False
        )
        result, policy = run.record, run.policy
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    said = f"{result.score:.4f}, interval {result.interval or result.unsettled}"
    if problem in ("tandem", "lost-sales"):
        listed = model if problem == "tandem" else model.listed()
        gain = sojourn.evaluate(listed, policy).gain
        said = f"{gain:.4f}, {gain / sojourn.solve(listed).gain - 1:.3%} above the optimum"
    effort = f"{result.steps:,} steps in {result.seconds:.0f} s, {memory:.2f} GB so far"
    print(f"{name}, seed {seed}: {said}; {effort}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    for each in given.names:
        for number in given.seeds:
            trained(each, number)
