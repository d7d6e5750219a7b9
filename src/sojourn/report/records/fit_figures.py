"""The figures of a fitted log."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sojourn.report.policy_plot import policy_figure
from sojourn.report.records.charts import (
    ADVICE,
    TODAY,
    floats,
    mark_choice,
    panel,
    survival_panel,
    with_legend,
)
from sojourn.report.records.fit_words import action_words, period_of
from sojourn.report.records.phrases import in_unit
from sojourn.report.records.saved_fit import CostCurve, SavedFit, Survival
from sojourn.report.style import COLOURS, INK, Figures, colour, literal

_MOST_BARS = 40


def fit_figures(fit: SavedFit) -> Figures:
    if fit.cost_curve and any(score is not None for score in fit.cost_curve.score):
        yield "cost", _cost_curve(fit, fit.cost_curve)
    elif fit.score is not None and fit.logged_score is not None and any(fit.improvement_interval):
        yield "cost", _against_the_log(fit, fit.score, fit.logged_score)
    if figure := _policy(fit):
        yield "policy", figure
    if fit.survival:
        yield "survival", _survival(fit, fit.survival)


def _amount_label(fit: SavedFit) -> str:
    if fit.criterion == "average":
        return f"{fit.objective} {period_of(fit).words}" + ", each unit" * ((fit.units or 1) > 1)
    return f"{fit.criterion} {fit.objective}"


def _threshold_label(fit: SavedFit) -> str:
    """The axis label, with any text that the records write around each number, such as the k in 200k."""
    around = (fit.reading_format or "").replace("{}", " ").strip()
    return f"threshold ({around})" if around else "threshold"


def _cost_curve(fit: SavedFit, curve: CostCurve) -> Figure:
    caption = f"The {fit.objective} of changing action at each reading, beside the logged practice."
    figure, axes = panel(
        f"The {fit.objective} of each threshold", _threshold_label(fit), _amount_label(fit), caption
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    scale = period_of(fit).scale
    scores = floats(curve.score) * scale
    axes.plot(curve.threshold, scores, color=ADVICE)
    if fit.logged_score is not None:
        logged = fit.logged_score * scale
        axes.axhline(logged, color=TODAY, linestyle="--", label="logged practice")
        # Acting at every reading can cost a hundred times more, and would flatten the rest.
        if fit.objective == "cost" and 0 < 2.5 * max(logged, np.nanmin(scores)) < np.nanmax(scores):
            axes.set_ylim(0, 2.5 * max(logged, np.nanmin(scores)))
    if fit.verdict != "keep" and fit.score is not None and fit.thresholds:
        threshold = fit.thresholds[0]
        label = f"advice: {fit.reading(threshold)}"
        mark_choice(axes, threshold, fit.score * scale, fit.threshold_interval, label)
    return with_legend(figure)


def _against_the_log(fit: SavedFit, score: float, logged: float) -> Figure:
    caption = "The line across the advice is its 95% interval."
    figure, axes = panel(
        "The advice against the logged practice", _amount_label(fit), "", caption, 2.2
    )
    scale = period_of(fit).scale
    axes.barh(
        ["logged practice", "advice"], [logged * scale, score * scale], 0.6, color=[TODAY, ADVICE]
    )
    axes.plot(floats(fit.interval) * scale, [1, 1], "|-", color=INK, markersize=10)
    axes.set_yticks([0, 1], ["logged practice", "advice"])
    axes.grid(False, axis="y")
    return figure


def _policy(fit: SavedFit) -> Figure | None:
    rows = fit.rows
    advice = [row.action if isinstance(row.action, str) else "as logged" for row in rows]
    actions = list(dict.fromkeys(advice))
    counted = all(row.stays is not None for row in rows)
    if not (counted and len(rows) <= _MOST_BARS and len(actions) <= len(COLOURS)):
        words = {state: action_words(action) for state, action in fit.policy.items()}
        return policy_figure("Advice", words)
    caption = "The colour is the advice, and the bar is how often the records show it being taken."
    height = 1.3 + 0.22 * (len(rows) + len(actions) / 2)
    figure, axes = panel(
        "The advice, and how often it was seen", "times taken", "", caption, height
    )
    counts, colours = [row.stays or 0 for row in rows], [colour(actions.index(a)) for a in advice]
    bars = axes.barh(range(len(rows)), counts, color=colours)
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3, fontsize=9)
    axes.set_yticks(range(len(rows)), [literal(fit.name_of(row), 22) for row in rows])
    for name, shade in zip(axes.get_yticklabels(), colours, strict=True):
        name.set_color(shade)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, 1.2 * max(*counts, 1)))
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.grid(False, axis="y")
    keys = [Patch(color=colour(k), label=f" {literal(name, 22)}") for k, name in enumerate(actions)]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _survival(fit: SavedFit, curves: list[Survival]) -> Figure:
    caption = "Solid lines are the records. Dashed lines carry on beyond them, by a fitted law."
    x = in_unit("time since the decision", fit.time_unit)
    figure, axes = survival_panel("How long stays last", x, "still going", caption)
    for k, curve in enumerate(curves):
        label = f" {literal(curve.state, 24)}: {literal(curve.action, 24)}"
        axes.step(curve.time, curve.surviving, where="post", color=colour(k), label=label)
        axes.plot(curve.tail_time, curve.tail_surviving, "--", color=colour(k))
    axes.set_xlim(left=0)
    return with_legend(figure, 1)
