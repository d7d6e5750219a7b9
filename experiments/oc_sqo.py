"""The experiments of Liu, Zhu and Liu (2021): `python experiments/oc_sqo.py [four_rooms] [minatar] [atari]`.

Each is a comparison, so a second call does only what is missing. Four rooms gives the paper's figure
of steps per episode, and the games give its Table 1. All of them give Table 2.
"""

import argparse
from pathlib import Path

import sojourn
from sojourn.core.parallel import workers_of


def tables(trials):
    if trials["best_episode"].notna().any():
        scores = trials.groupby(["problem", "agent"], sort=False).agg(
            mean=("score", "mean"), best=("best_episode", "max")
        )
        print(f"\nTable 1: the mean and the best score in fresh episodes\n{scores.round(2)}")
    chosen = trials[trials["agent"].str.startswith("oc-sqo")].astype({"options": int})
    counts = chosen.groupby(["problem", "agent", "options"]).size().unstack(fill_value=0)
    print(f"\nTable 2: how many seeds chose each number of options\n{counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["four_rooms"])
    parser.add_argument("--cluster", metavar="ADDRESS")
    arguments = parser.parse_args()
    with workers_of(None, arguments.cluster) as workers:
        for name in arguments.names:
            comparison = sojourn.compare(Path(__file__).with_name(f"{name}.toml"), jobs=workers)
            print(*(problem["verdict"] for problem in comparison.result["problems"]), sep="\n")
            print(*(f"Failed: {each}\n" for each in comparison.result["failures"]), sep="", end="")
            tables(comparison.trials)
            print(f"\nThe figures are in {comparison.report()}")
