"""The five figures and three costs of Tang et al. (2007): `python experiments/actor.py [SEEDS]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import sojourn
from sojourn.core.parallel import local_pool
from sojourn.report.style import INK, colour, save

OUT = Path("runs", "actor-paper")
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


def draw(axes, pool, seeds, title, agent, rates, paper):
    for place, rate in enumerate(rates):
        curves, best = zip(
            *pool.map(curve, [agent] * seeds, [rate] * seeds, range(seeds)), strict=True
        )
        low, median, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0)
        axes.plot(median, color=colour(place), label=f"α = {rate}")
        axes.fill_between(
            range(len(median)), low, high, color=colour(place), alpha=0.15, linewidth=0
        )
        axes.axhline(best[0], color=colour(place), linestyle=":", linewidth=1)
        worst = np.max(curves, axis=0)[-1]
        print(
            f"{title}: α {rate}, median {median[-1]:.5f}, worst {worst:.5f}, "
            f"optimum {best[0]:.5f}, paper {paper or 'not given'}"
        )
    if paper:
        axes.axhline(paper, color=INK, linestyle="--", linewidth=1, label="the paper's result")
    axes.set(title=title, xlabel="iteration", ylabel="η_α")
    axes.legend(frameon=False)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 20
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    figure.suptitle(f"Medians and middle halves of {count} seeds. Dotted: the optimum")
    with local_pool(None) as workers:
        for number, experiment in enumerate(FIGURES, 1):
            draw(figure.add_subplot(2, 3, number), workers, count, *experiment)
    OUT.mkdir(parents=True, exist_ok=True)
    save(figure, OUT / "figures.png")
    print(f"The figures are in {OUT / 'figures.png'}")
