"""Learning curves, and the scores of OC-SQO's candidates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from sojourn.report.style import INK, MUTED, chart, colour

_POINTS = 100


def episode_curve(
    title: str, metrics: pd.DataFrame, manifest: dict[str, Any], result: dict[str, Any]
) -> Figure:
    """Training episodes, exploration included. With candidates, the chosen count stands out."""
    sign = -1 if manifest["objective"] == "cost" else 1
    if manifest["map"]:
        name, values, best = (
            "steps per episode",
            metrics["length"],
            result["optimal_episode_length"],
        )
    elif manifest["episodic"]:
        name, values, best = f"{manifest['objective']} per episode", sign * metrics["return"], None
    else:
        name = f"{manifest['objective']} per unit time"
        values = sign * metrics["return"] / metrics["time"]
        best = result["optimal_score"] if result["criterion"] == "average" else None
    figure, axes = chart(
        title, "episode" if manifest["map"] else "steps", f"{name}, while exploring"
    )
    metrics = metrics.assign(value=values)
    counts = metrics.get("options", pd.Series(0, metrics.index))
    labelled = False
    for count, rows in metrics.groupby(counts):
        own_steps = rows.groupby(rows.get("seed", counts))["length"].cumsum()
        x = rows["episode"] if manifest["map"] else own_steps if count else rows["step"]
        if count in (0, result.get("options")):
            _smoothed(axes, x, rows["value"], f"{count} options (chosen)" if count else "mean")
        else:
            _smoothed(axes, x, rows["value"], None if labelled else "other candidates", muted=True)
            labelled = True
    if manifest["map"]:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(LogFormatter())
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(3, 0.5)))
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
    figure, axes = chart(title, "options", "score late in training")
    for candidate in result["candidates"]:
        chosen = candidate["options"] == result["options"]
        score = np.nan if candidate["score"] is None else candidate["score"]
        style: Any = {"color": colour(0), "label": "chosen"} if chosen else {"color": MUTED}
        axes.plot(candidate["options"], score, "o", markersize=8, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finished(figure, axes, None)


def _finished(figure: Figure, axes: Axes, best: float | None) -> Figure:
    if best is not None:
        axes.axhline(best, color=INK, linestyle="--", linewidth=1, label=f"optimum, {best:.5g}")
    axes.legend(framealpha=0.9, edgecolor="none")
    return figure
