"""The five figures and three costs of Tang et al. (2007): `python experiments/actor.py`.

They come from the trials in `results`. With `--train` it first runs those that are missing there.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import sojourn
from kept import Kept, as_cell, curves_of
from sojourn.core.parallel import local_pool
from sojourn.report.style import INK, colour, save

OUT = Path("runs", "actor-paper")
KEPT = Kept("actor")
KEPT_EVERY = 10
published = sojourn.Actor.as_published
FIGURES = [
    ("1. Algorithm 2, one state", published("direct"), [0], 3.85850132),
    ("2. Algorithm 2, multi-state", published("direct-all"), [0], 3.84019099),
    (
        "3. Multi-state, as α → 0",
        published("direct-all").changed(trace_decay=0, path_length=25),
        [1, 0.1, 0.01, 0],
        None,
    ),
    ("4. Algorithm 3", published("fit"), [0], 3.87109698),
    ("5. Algorithm 3, α = 0.05", published("fit"), [0.05], None),
]


def curve(agent, rate, seed):
    """η_α of the actor's policy after each iteration, as a mean over the states; and its optimum."""
    with TemporaryDirectory() as out:
        run = sojourn.train(
            "actor-example",
            agent,
            discount_rate=rate,
            seed=seed,
            out=out,
            progress=False,
            figures=False,
        )
        return (rate or 1) * run.metrics["score"].to_numpy(), (rate or 1) * run.result[
            "optimal_score"
        ]


def train(pool, seed_count):
    for title, agent, rates, _ in FIGURES:
        for rate in rates:
            key = {"problem": f"α = {rate}", "agent": title}
            seeds = [seed for seed in range(seed_count) if not KEPT.has(**key, seed=seed)]
            results = pool.map(partial(curve, agent, rate), seeds)
            for seed, (costs, best) in zip(seeds, results, strict=True):
                cell = as_cell(costs[::KEPT_EVERY])
                KEPT.add(**key, seed=seed, score=costs[-1], optimum=best, curve=cell)


def draw(axes, rows, title, rates, paper):
    for place, rate in enumerate(rates):
        trials = rows[(rows["problem"] == f"α = {rate}") & (rows["agent"] == title)]
        if trials.empty:
            print(f"{title}: α {rate}, not run")
            continue
        low, median, high = np.quantile(curves_of(trials), [0.25, 0.5, 0.75], axis=0)
        iterations, best = KEPT_EVERY * np.arange(len(median)), trials["optimum"].iloc[0]
        axes.plot(iterations, median, color=colour(place), label=f"α = {rate}")
        axes.fill_between(iterations, low, high, color=colour(place), alpha=0.15, linewidth=0)
        axes.axhline(best, color=colour(place), linestyle=":", linewidth=1)
        print(
            f"{title}: α {rate}, {len(trials)} seeds, median {trials['score'].median():.5f}, "
            f"worst {trials['score'].max():.5f}, optimum {best:.5f}, paper {paper or 'not given'}"
        )
    if paper:
        axes.axhline(paper, color=INK, linestyle="--", linewidth=1, label="the paper's result")
    axes.set(title=title, xlabel="iteration", ylabel="η_α")
    axes.legend(frameon=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", nargs="?", type=int, const=20, metavar="SEEDS")
    if count := parser.parse_args().train:
        with local_pool(None) as workers:
            train(workers, count)
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    figure.suptitle("Medians and middle halves of the seeds. Dotted: the optimum")
    for number, (name, _, alphas, published_cost) in enumerate(FIGURES, 1):
        draw(figure.add_subplot(2, 3, number), KEPT.rows(), name, alphas, published_cost)
    OUT.mkdir(parents=True, exist_ok=True)
    save(figure, OUT / "figures.png")
    print(f"The figures are in {OUT / 'figures.png'}")
