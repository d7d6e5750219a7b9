"""Run comparisons of this folder, and print the manual's tables: `python tabulate.py NAME ...`.

A second call trains only what is missing. Each cell is an interquartile mean and its 95% interval.
"""

import sys
from pathlib import Path

import numpy as np

import sojourn
from sojourn.comparison.ranking import spread

NEAR = 1.2


def cell(middle, interval):
    def number(value):
        return (
            "never" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        )

    if middle is None or interval is None or interval[0] == interval[1]:
        return number(middle)
    return f"{number(middle)} ({number(interval[0])} to {number(interval[1])})"


def counted(steps):
    """A cell for counts of steps, some of which may be infinite."""
    summary = spread(steps, positive=True)
    missed = int(np.isinf(steps).sum())
    return cell(summary.iqm, summary.interval) + (
        f"; not in {missed} of {len(steps)}" if missed else ""
    )


def steps_to_a_good_route(folder):
    """Each seed has its own goal, so `threshold` cannot say "within 20% of the best"."""
    run = sojourn.Run.open(folder)
    moved, scored = run.manifest.changes_after, run.evaluations
    good = scored[scored["episode_length"] <= NEAR * run.record.optimal_episode_length]
    return min(good["step"][good["step"] > moved], default=np.inf) - moved


def table(comparison, cell_of):
    problems = comparison.record.problems
    print("| |", " | ".join(entry.name for entry in problems[0].entries), "|")
    for problem in problems:
        print("|", " | ".join([problem.name, *(cell_of(problem, e) for e in problem.entries)]), "|")


def route_table(comparison):
    def routes(problem, entry):
        trials = comparison.trials
        own = trials[(trials["problem"] == problem.name) & (trials["agent"] == entry.name)]
        return counted(
            [steps_to_a_good_route(comparison.path / "trials" / run) for run in own["run"]]
        )

    table(comparison, routes)


def tabulate(name):
    comparison = sojourn.compare(Path(__file__).with_name(f"{name}.toml"))
    trials = comparison.trials
    table(comparison, lambda _, entry: cell(entry.iqm, entry.interval))
    print("Optimum:", [problem.optimum for problem in comparison.record.problems])

    if name == "routes":
        route_table(comparison)
    elif comparison.record.problems[0].threshold:
        table(comparison, lambda _, e: counted([v or np.inf for v in e.steps_to_threshold.values]))
    print(trials.pivot_table("seconds", "problem", "agent", "median", sort=False).round(1))


if __name__ == "__main__":
    for each in sys.argv[1:]:
        tabulate(each)
