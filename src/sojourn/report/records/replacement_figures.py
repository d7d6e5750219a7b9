"""The figures of `replacement`: the cost of each age, and how long units last."""

from matplotlib.figure import Figure

from sojourn.records.lives.result import Advice, Replacement
from sojourn.report.records.charts import (
    ADVICE,
    TODAY,
    floats,
    mark_choice,
    panel,
    survival_panel,
    with_legend,
)
from sojourn.report.records.phrases import Period, in_unit, interval_of, lasting
from sojourn.report.records.replacement_tables import law
from sojourn.report.style import INK, MUTED, Figures

_MOST_GROUPS = 8
"""Only this many groups are drawn: those with the most failures."""


def replacement_figures(result: Replacement) -> Figures:
    drawn = [("", "", result)] if not result.groups else _groups_to_draw(result)
    for suffix, name, advice in drawn:
        if advice.cost_curve.age:
            yield f"cost{suffix}", _cost(name, advice, result.time_unit)
        if advice.survival.age and advice.oldest:
            yield f"survival{suffix}", _survival(name, advice, result.time_unit)


def _groups_to_draw(result: Replacement) -> list[tuple[str, str, Advice]]:
    """Each group's file suffix, title and advice. The suffix is a number, since a name is user text."""
    groups = [
        (f"-{k}", name if len(name) > 2 else f"{result.by} {name}", advice)
        for k, (name, advice) in enumerate(result.groups.items(), 1)
    ]
    answered = [group for group in groups if group[2].law]
    most = {g[0] for g in sorted(answered, key=lambda group: -group[2].failures)[:_MOST_GROUPS]}
    return [group for group in groups if group[0] in most] or [("", "All groups", result)]


def _cost(name: str, advice: Advice, unit: str | None) -> Figure:
    period, curve = Period.of(unit), advice.cost_curve
    figure, axes = panel(
        _title("What each age costs", name),
        in_unit("age at planned replacement", unit),
        f"cost {period.words}, each unit",
        "Replacing early wastes life, and replacing late invites failures. The band is the 95% interval.",
    )
    gain, low, high = (floats(each) * period.scale for each in (curve.gain, curve.low, curve.high))
    axes.plot(curve.age, gain, color=ADVICE)
    axes.fill_between(curve.age, low, high, color=ADVICE, alpha=0.2, linewidth=0)
    failing, logged = (
        period.scale * (g or 0) for g in (advice.run_to_failure_gain, advice.logged_gain)
    )
    axes.axhline(failing, color=INK, linestyle=":", label="run to failure")
    if advice.logged_practice != "run to failure":
        axes.axhline(logged, color=TODAY, linestyle="--", label="logged practice")
    axes.set(xlim=(0, curve.age[-1]), ylim=(0, 1.6 * max(failing, logged, gain[-1]) or 1))
    if curve.age[-1] > advice.oldest:
        beyond = advice.oldest, curve.age[-1]
        axes.axvspan(*beyond, fill=False, hatch="//", color=MUTED, lw=0, label="beyond the records")
    if advice.age is not None and advice.gain is not None:
        label, interval = f"advice: {lasting(advice.age, unit)}", interval_of(advice.age_interval)
        mark_choice(axes, advice.age, advice.gain * period.scale, interval, label)
    return with_legend(figure)


def _survival(name: str, advice: Advice, unit: str | None) -> Figure:
    curve = advice.survival
    figure, axes = survival_panel(
        _title("How long units last", name),
        in_unit("age", unit),
        "not yet failed",
        "The steps are the records, with their 95% band."
        + " The advice rests on the smooth curve, which should stay close to them."
        * bool(advice.law),
    )
    axes.step(
        curve.age, curve.kaplan_meier, where="post", color=INK, label="records (Kaplan-Meier)"
    )
    axes.fill_between(curve.age, curve.low, curve.high, step="post", color=MUTED, alpha=0.3, lw=0)
    if advice.law:
        axes.plot(curve.age, curve.fitted, color=ADVICE, label=f"{law(advice.law, {})} law")
    if advice.age is not None and advice.age <= advice.oldest:
        axes.axvline(advice.age, color=ADVICE, linestyle=":", label="advised age")
    axes.set_xlim(0, advice.oldest)
    return with_legend(figure)


def _title(subject: str, group: str) -> str:
    return f"{subject}: {group}" if group else subject
