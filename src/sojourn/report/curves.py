"""Learning curves, and the scores of OC-SQO's candidates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from sojourn.core.labels import counted
from sojourn.report.style import INK, MUTED, chart, colour, literal

_POINTS = 100


def training_values(metrics: pd.DataFrame, manifest: dict[str, Any]) -> tuple[str, pd.Series]:
    """What a learning curve shows, and its value in each row."""
    objective = manifest["objective"]
    if "iteration" in metrics:
        return f"{objective} of the actor's policy, exact", metrics["score"]
    if manifest["map"]:
        return "steps per episode, while exploring", metrics["length"]
    amount = metrics["return"] * (-1 if objective == "cost" else 1)
    if manifest["episodic"]:
        return f"{objective} per episode, while exploring", amount
    return f"{objective} per unit time, while exploring", amount / metrics["time"]


def episode_curve(
    title: str, metrics: pd.DataFrame, manifest: dict[str, Any], result: dict[str, Any]
) -> Figure:
    """Training episodes, exploration included. With candidates, the chosen count stands out."""
    name, values = training_values(metrics, manifest)
    best = result["optimal_score"] if result["criterion"] == "average" else None
    best = result["optimal_episode_length"] if manifest["map"] else best
    figure, axes = chart(title, "episode" if manifest["map"] else "steps", name)
    metrics = metrics.assign(value=values)
    counts = metrics.get("options", pd.Series(0, metrics.index))
    labelled = False
    for count, rows in metrics.groupby(counts):
        own_steps = rows.groupby(rows.get("seed", counts))["length"].cumsum()
        x = rows["episode"] if manifest["map"] else own_steps if count else rows["step"]
        if count in (0, result.get("options")):
            _smoothed(
                axes, x, rows["value"], f"{counted(count, 'option')}, chosen" if count else "mean"
            )
        else:
            _smoothed(axes, x, rows["value"], None if labelled else "other candidates", muted=True)
            labelled = True
    if manifest["map"]:
        _logarithmic(axes)
    return _finished(figure, axes, best)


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
    axes.plot(means["x"], means["y"], color=colour(0), label=label, zorder=3)
    low, high = groups["y"].quantile(0.25), groups["y"].quantile(0.75)
    axes.fill_between(
        means["x"], low, high, color=colour(0), alpha=0.15, linewidth=0, label="middle half"
    )


def iteration_curve(title: str, metrics: pd.DataFrame, result: dict[str, Any]) -> Figure:
    per = " per unit time" if result["criterion"] == "average" else f", {result['criterion']}"
    figure, axes = chart(title, "iteration", result["objective"] + per)
    axes.plot(
        metrics["iteration"], metrics["score"], color=colour(0), label="the actor's policy, exact"
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finished(figure, axes, result["optimal_score"])


def candidate_scores(title: str, result: dict[str, Any]) -> Figure:
    figure, axes = chart(title, "options", "score in training, with its 95% interval")
    for candidate in result["candidates"]:
        chosen = candidate["options"] == result["options"]
        score = np.nan if candidate["score"] is None else candidate["score"]
        style: Any = {"color": colour(0), "label": "chosen"} if chosen else {"color": MUTED}
        style |= (
            {} if candidate["finalist"] else {"markerfacecolor": "white", "label": "dropped early"}
        )
        axes.plot(
            [candidate["options"]] * 2, candidate["interval"] or [score] * 2, color=style["color"]
        )
        axes.plot(candidate["options"], score, "o", markersize=8, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finished(figure, axes, None)


def option_usage(title: str, result: dict[str, Any]) -> Figure:
    length = f", {result['option_length']:.1f} steps each" if "option_length" in result else ""
    figure, axes = chart(f"{title}: the options{length}", "option", "share of steps")
    usage = result["option_usage"]
    axes.bar(range(1, len(usage) + 1), usage, color=list(map(colour, range(len(usage)))))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def final_scores(problem: dict[str, Any], entries: list[dict[str, Any]]) -> Figure:
    title = (
        f"{literal(problem['name'])}: each seed, and the interquartile mean with its 95% interval"
    )
    figure, axes = chart("", problem["measure"], "")
    figure.suptitle(title, color=INK, fontsize=10)
    figure.set_figheight(1.6 + 0.45 * len(entries))
    for place, entry in enumerate(entries):
        scores = np.array(entry["scores"], float)
        axes.plot(scores, np.full(len(scores), place + 0.25), "|", color=MUTED)
        axes.plot(
            np.array(entry["interval"] or [], float),
            [place] * len(entry["interval"] or []),
            color=colour(place),
            linewidth=3,
        )
        axes.plot(np.array(entry["iqm"], float), place, "o", color=colour(place))
    if problem["optimum"] is not None:
        axes.axvline(problem["optimum"], color=INK, linestyle="--", linewidth=1)
    names = [literal(e["name"], 40) + " (not steady)" * bool(e.get("unsteady")) for e in entries]
    axes.set_yticks(range(len(entries)), names)
    axes.set_ylim(len(entries) - 0.4, -0.5)
    return figure


def compared_curves(problem: dict[str, Any], entries: list[dict[str, Any]], shown: str) -> Figure:
    """Of the entries whose curves show this."""
    title = f"{literal(problem['name'])}: interquartile means, with 95% bands"
    figure, axes = chart(title, problem["curve_x"], shown)
    for place, entry in enumerate(entries):
        if entry["curve_y"] != shown:
            continue
        x, middle, low, high = np.array(entry["curve"], float).reshape(-1, 4).T
        axes.plot(x, middle, color=colour(place), label=" " + literal(entry["name"], 40))
        axes.fill_between(x, low, high, color=colour(place), alpha=0.15, linewidth=0)
    if shown.startswith("steps"):
        _logarithmic(axes)
    return _finished(figure, axes, None)


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(3, 0.5)))


def _finished(figure: Figure, axes: Axes, best: float | None) -> Figure:
    if best is not None:
        axes.axhline(best, color=INK, linestyle="--", linewidth=1, label=f"optimum, {best:.5g}")
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    axes.legend(handles.values(), handles, framealpha=0.9, edgecolor="none")
    return figure
