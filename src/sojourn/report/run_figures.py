"""The figures of a run: its learning curves, candidates, policy and options."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sojourn.core.labels import counted
from sojourn.report import maps
from sojourn.report.curves import finished, logarithmic
from sojourn.report.landmarks import landmark_figure
from sojourn.report.policy_plot import policy_figure
from sojourn.report.regions import region_figure
from sojourn.report.style import MUTED, Figures, chart, colour, literal
from sojourn.results.manifest import Manifest
from sojourn.results.run import RunResult
from sojourn.training.folder import RunFolder
from sojourn.training.metrics import evaluation_values, training_values

_POINTS = 100
_MOST_OPTION_MAPS = 32


def run_figures(run: RunFolder, result: RunResult) -> Figures:
    manifest, metrics, stored = run.manifest, run.metrics, run.stored_policy
    title = f"{literal(manifest.agent)} on {literal(manifest.problem)}"
    if len(metrics):
        draw = _iteration_curve if manifest.counts_iterations else _episode_curve
        yield "learning", draw(title, metrics, manifest, result)
    if result.best:
        yield "evaluations", _evaluation_curve(title, run.evaluations, manifest, result)
    if len(result.candidates) > 1:
        yield "candidates", _candidate_scores(f"{title}: the candidates", result)
    if stored.regions:
        yield "subgoals", region_figure(manifest.problem, stored.regions, manifest.map)
    if stored.library:
        yield "options", landmark_figure(manifest.problem, stored.library, manifest.lines)
    elif manifest.map and manifest.goal:
        options, usage = stored.option_table, result.option_usage
        place = manifest.map, manifest.goal
        if options and 0 < len(usage) <= _MOST_OPTION_MAPS:
            yield "options", maps.option_maps(title, *place, options, usage, result.option_names)
        elif result.policy:
            yield "policy", maps.policy_map(f"{title}: the policy", *place, result.policy)
        if 0 < len(stored.reusable) <= _MOST_OPTION_MAPS:
            yield "reusable", maps.reusable_maps(manifest.map, stored.reusable)
    elif result.policy and (figure := policy_figure(title, result.policy, manifest.state_parts)):
        yield "policy", figure
    if len(result.option_usage) > 1:
        yield "usage", _option_usage(title, result)


def _episode_curve(
    title: str, metrics: pd.DataFrame, manifest: Manifest, result: RunResult
) -> Figure:
    """Training episodes, exploration included. With candidates, the chosen count stands out."""
    name, values = training_values(metrics, manifest)
    best = result.optimal_score if result.criterion == "average" else None
    figure, axes = chart(title, "episode" if manifest.map else "steps", name)
    metrics = metrics.assign(value=values)
    counts = metrics.get("options", pd.Series(0, metrics.index))
    labelled = False
    for count, rows in metrics.groupby(counts):
        own_steps = rows.groupby(rows.get("seed", counts))["length"].cumsum()
        x = rows["episode"] if manifest.map else own_steps if count else rows["step"]
        if count in (0, result.options):
            label = f"{counted(count, 'option')}, chosen" if count else "mean"
            _smoothed(axes, x, rows["value"], label)
        else:
            _smoothed(axes, x, rows["value"], None if labelled else "other candidates", muted=True)
            labelled = True
    if manifest.changes_after and not manifest.map:
        _mark_the_move(axes, manifest.changes_after)
    if manifest.map:
        logarithmic(axes)
    return finished(figure, axes, manifest.judged(best, result.optimal_episode_length))


def _mark_the_move(axes: Axes, step: int) -> None:
    axes.axvline(step, color=MUTED, linestyle=":", label="the goal moves")


def _smoothed(
    axes: Axes, x: pd.Series, y: pd.Series, label: str | None, muted: bool = False
) -> None:
    groups = pd.DataFrame({"x": x, "y": y}).groupby(
        x * min(_POINTS, len(x) // 5 + 1) // (x.max() + 1)
    )
    means = groups.mean()
    if muted:
        axes.plot(means["x"], means["y"], color=MUTED, linewidth=0.8, label=label)
        return
    axes.plot(
        means["x"],
        means["y"],
        "o" if len(means) == 1 else "-",
        color=colour(0),
        label=label,
        zorder=3,
    )
    low, high = groups["y"].quantile(0.25), groups["y"].quantile(0.75)
    axes.fill_between(
        means["x"], low, high, color=colour(0), alpha=0.15, linewidth=0, label="middle half"
    )


def _iteration_curve(
    title: str, metrics: pd.DataFrame, manifest: Manifest, result: RunResult
) -> Figure:
    per = " per unit time" if result.criterion == "average" else f", {result.criterion}"
    figure, axes = chart(title, "iteration", result.objective + per)
    label = "the actor's policy, exact"
    axes.plot(metrics["iteration"], metrics["score"], color=colour(0), label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finished(figure, axes, result.optimal_score)


def _evaluation_curve(
    title: str, evaluations: pd.DataFrame, manifest: Manifest, result: RunResult
) -> Figure:
    name, values = evaluation_values(evaluations, manifest, result)
    figure, axes = chart(title, "steps", name)
    steps, marker = evaluations["step"], "." if len(evaluations) <= _POINTS else ""
    axes.plot(steps, values, marker=marker, color=colour(0), label="the policy so far")
    kept = steps == (result.best and result.best.step)
    axes.plot(steps[kept], values[kept], "*", color=colour(1), markersize=13, label="best, kept")
    if manifest.changes_after:
        _mark_the_move(axes, manifest.changes_after)
    if manifest.map:
        logarithmic(axes)
    optimum = manifest.judged(result.optimal_score, result.optimal_episode_length)
    return finished(figure, axes, optimum)


def _candidate_scores(title: str, result: RunResult) -> Figure:
    figure, axes = chart(
        title,
        "options",
        f"{result.candidates_judged_by or 'score'} in training, with its 95% interval",
    )
    for candidate in result.candidates:
        chosen, count = candidate.options == result.options, candidate.options
        shade, score = colour(0) if chosen else MUTED, np.array(candidate.score, float)
        label = "chosen" if chosen else None if candidate.finalist else "dropped early"
        axes.plot(
            [count] * 2, np.array(candidate.interval or [candidate.score] * 2, float), color=shade
        )
        fill = shade if candidate.finalist else "white"
        axes.plot(count, score, "o", markersize=8, color=shade, markerfacecolor=fill, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finished(figure, axes, None, below=True)


def _option_usage(title: str, result: RunResult) -> Figure:
    length = f", {result.option_length:.1f} steps each" if result.option_length else ""
    figure, axes = chart(f"{title}: the options{length}", "option", "share of steps")
    usage = result.option_usage
    axes.bar(range(1, len(usage) + 1), usage, color=list(map(colour, range(len(usage)))))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if names := result.option_names:
        axes.set_xticks(
            range(1, len(names) + 1),
            list(map(literal, names)),
            rotation=30,
            ha="right",
            rotation_mode="anchor",
        )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
