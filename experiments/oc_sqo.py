"""The tables of Liu, Zhu and Liu (2021): `python experiments/oc_sqo.py [four_rooms] [minatar] [atari]`.

It prints them, and draws the learning curves, from the trials in `results`. With `--train` it first runs
those that are missing there, or whose settings have changed, and keeps each as it ends.
"""

import argparse
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

import sojourn
from kept import HERE, Kept, as_cell, curves_of, markdown, scores_of
from sojourn.comparison.experiment import read_experiment
from sojourn.comparison.folder import claimed, missing, store
from sojourn.comparison.outcomes import outcome_of
from sojourn.comparison.statistics import FEWEST_SEEDS, interval, iqm
from sojourn.comparison.trials import trials_of
from sojourn.core.formats import TRIALS
from sojourn.core.parallel import Pool, as_finished, workers_of
from sojourn.core.storage import fingerprint
from sojourn.report.curves import logarithmic
from sojourn.report.style import colour, save

RANDOM = "random play"
RANDOM_STEPS = 30_000


def train(name, words, workers, *, here):
    """Only the trials whose problem, agent and `seed=N` include all the `words`."""
    kept, folder = Kept(name), Path("runs", name)
    experiment = read_experiment(HERE / f"{name}.toml", {})
    wanted = [
        trial
        for trial in sorted(trials_of(experiment, here=here), key=lambda trial: trial.seed)
        if {*words} <= {trial.problem, trial.entry, f"seed={trial.seed}"}
        and not kept.has(**identity(trial))
    ]
    with claimed(folder), closing(Pool(workers)) as pool:
        running = {pool.submit(trial.run): trial for trial in missing(wanted, folder)}
        for trial in wanted:
            if trial not in running.values():
                keep(kept, trial, folder)
        for future in as_finished(running):
            store(running[future], *future.result(), folder)
            keep(kept, running[future], folder)
    for problem in experiment.problems:
        if problem.conditions.steps and not kept.has(problem=problem.name, agent=RANDOM):
            keep_random_play(kept, problem.name)


def identity(trial):
    """A change to the experiment or to a default shows here. After one to a learner, delete its rows."""
    return {
        "problem": trial.problem,
        "agent": trial.entry,
        "seed": trial.seed,
        "budget": trial.conditions.steps or trial.conditions.episodes,
        "settings": "#" + fingerprint([trial.folder, trial.basis.settings])[:10],
    }


def keep(kept, trial, folder):
    outcome = outcome_of(folder / TRIALS / trial.folder)
    result = outcome.result
    kept.add(
        **identity(trial),
        **scores_of(result) | {"score": outcome.score},  # on a map, the steps to the goal
        optimum=outcome.optimum,
        options=result.options,
        steps=result.steps,
        seconds=round(result.seconds, 1),
        curve=as_cell(outcome.curve.heights) if outcome.curve else None,
    )
    print(f"{trial.entry} on {trial.problem}, seed {trial.seed}: {outcome.score:.4g}", flush=True)


def keep_random_play(kept, problem):
    with sojourn.pose(problem).make_env() as env:
        actions = env.action_space
    actions.seed(0)
    played = sojourn.evaluate(problem, lambda _: actions.sample(), steps=RANDOM_STEPS)
    kept.add(
        problem=problem,
        agent=RANDOM,
        seed=0,
        **scores_of(played),
    )


def number(value):
    if abs(value) < 1:
        return f"{value:.2g}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}".removesuffix(".0")


def game_cell(trials):
    """The mean and the best score in fresh games. Its error is over the seeds, or one seed's games."""
    error = trials["score"].sem() if len(trials) > 1 else trials["error"].iloc[0]
    return f"{number(trials['score'].mean())} ± {number(error)} ({number(trials['best'].max())})"


def map_cell(trials):
    scores = trials["score"].to_numpy()
    ends = interval(scores, positive=True)
    return f"{iqm(scores):.1f}" + ("" if ends is None else " ({:.1f} to {:.1f})".format(*ends))


def counts_cell(trials):
    counts = trials["options"].astype(int).value_counts().sort_index()
    return ", ".join(f"{options} in {seeds}" for options, seeds in counts.items())


def table(title, rows, problems, agents, cell):
    cells = {key: cell(trials) for key, trials in rows.groupby(["problem", "agent"])}
    lines = [[p, *(cells.get((p, agent), "Not run") for agent in agents)] for p in problems]
    print(f"\n{title}\n\n{markdown(['', *agents], lines)}")


def paired_table(rows, agents, searching):
    """Agents with the same seed have the same goal, so their own intervals hide how they differ."""
    scores = rows.pivot(index=["problem", "seed"], columns="agent", values="score")
    scores = scores.reindex(columns=agents)
    others = [agent for agent in agents if agent not in searching]
    lines = [
        [agent, *(difference_cell(scores[[agent, other]].dropna()) for other in others)]
        for agent in searching
    ]
    title = "The mean difference in steps on the same goal, and 95% intervals"
    print(f"\n{title}\n\n{markdown(['', *others], lines)}")


def difference_cell(pairs):
    if len(pairs) < FEWEST_SEEDS:
        return "Too few seeds"
    own, other = pairs.to_numpy().T
    low, high = ttest_rel(own, other).confidence_interval()
    return f"{np.mean(own - other):.2f} ({low:.2f} to {high:.2f})"


def draw(rows, experiment, agents, file):
    problems, on_a_map = experiment["problems"], "episodes" in experiment
    figure = Figure(figsize=(3.5 + 2.8 * len(problems), 4), layout="constrained")
    legend = {}
    for problem, axes in zip(
        problems, figure.subplots(1, len(problems), squeeze=False)[0], strict=True
    ):
        for place, agent in enumerate(agents):
            trials = rows[(rows["problem"] == problem) & (rows["agent"] == agent)]
            if not len(trials := trials.dropna(subset="curve")):
                continue
            heights = curves_of(trials).T
            end = experiment["episodes" if on_a_map else "steps"]
            places = (np.arange(len(heights)) + 0.5) * end / len(heights)
            (legend[agent],) = axes.plot(places, iqm(heights), color=colour(place))
            if len(trials) >= FEWEST_SEEDS:
                band = interval(heights, positive=on_a_map)
                axes.fill_between(places, *band, color=colour(place), alpha=0.15, linewidth=0)
        axes.set(title=problem, xlabel="episodes" if on_a_map else "steps")
        axes.spines[["top", "right"]].set_visible(False)
        if on_a_map:
            logarithmic(axes)
    figure.axes[0].set_ylabel("steps per episode" if on_a_map else "score in training")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=5, frameon=False)
    file.parent.mkdir(exist_ok=True)
    save(figure, file)
    print(f"\nThe learning curves are in {file}")


def show(name):
    experiment = tomllib.loads((HERE / f"{name}.toml").read_text(encoding="utf-8"))
    problems, rows = experiment["problems"], Kept(name).rows()
    agents = [each if isinstance(each, str) else each["name"] for each in experiment["agents"]]
    if rows.empty:
        raise SystemExit(f"No trial of {name} has been kept. Add --train.")
    budget = experiment.get("steps") or experiment["episodes"]
    rows = rows[(rows["budget"] == budget) | (rows["agent"] == RANDOM)]
    trained = rows[rows["agent"].isin(agents)]
    searching = [agent for agent in agents if agent.startswith("oc-sqo")]
    if "episodes" in experiment:
        title = f"Steps to the goal, and 95% intervals. The optimum is {iqm(rows['optimum']):.1f}"
        table(title, rows, problems, agents, map_cell)
        paired_table(trained, agents, searching)
    else:
        title = "Table 1: the mean score ± its standard error (the best game)"
        table(title, rows, problems, [RANDOM, *agents], game_cell)
    searched = rows[rows["agent"].isin(searching)]
    table(
        "Table 2: the options chosen, in so many seeds", searched, problems, searching, counts_cell
    )
    table("Seeds, and each one's mean steps and seconds", trained, problems, agents, cost_cell)
    draw(rows, experiment, agents, Path("runs", f"{name}.png"))


def cost_cell(trials):
    return f"{len(trials)} × {trials['steps'].mean():,.0f}, {number(trials['seconds'].mean())} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["four_rooms"])
    parser.add_argument(
        "--train", nargs="*", metavar="ONLY", help="optionally a problem, an agent, or seed=N"
    )
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--cluster", metavar="ADDRESS")
    given = parser.parse_args()
    for each in given.names:
        if given.train is not None:
            with workers_of(given.jobs, given.cluster) as cores:
                train(each, given.train, cores, here=not given.cluster)
        show(each)
