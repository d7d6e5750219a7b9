"""The figures and the page of a comparison."""

from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sojourn.core.formats import COMPARISON, FIGURES, REPORT, is_report, read_versioned, reading
from sojourn.report.curves import finished, logarithmic
from sojourn.report.page import write_page
from sojourn.report.style import INK, MUTED, Figures, chart, colour, literal, save_all
from sojourn.results.comparison import ComparisonResult, Entry, ProblemResult


def draw_comparison(folder: Path, result: ComparisonResult) -> None:
    """In place of our own figures and page, which show earlier trials. What the user has added stays."""
    if (file := folder / COMPARISON).exists():
        with reading(file):
            for name, _ in _drawings(ComparisonResult.model_validate(read_versioned(file))):
                (folder / FIGURES / f"{name}.png").unlink(missing_ok=True)
    if is_report(folder / REPORT):
        (folder / REPORT).unlink()
    save_all(comparison_figures(result), folder / FIGURES)


def report_comparison(folder: Path, out: str | PathLike[str] | None) -> Path:
    with reading(file := folder / COMPARISON):
        result = ComparisonResult.model_validate(saved := read_versioned(file))
        return write_page(out or folder, result.summary(), comparison_figures(result), saved)


def comparison_figures(result: ComparisonResult) -> Figures:
    return ((name, draw()) for name, draw in _drawings(result))


def _drawings(result: ComparisonResult) -> Iterator[tuple[str, Callable[[], Figure]]]:
    for number, problem in enumerate(result.problems, 1):
        if entries := [entry for entry in problem.entries if entry.scores]:
            yield f"scores-{number}", partial(_final_scores, problem, entries)
            for k, shown in enumerate(sorted({e.curve_y for e in entries if e.curve_y})):
                name = f"learning-{number}-{k + 1}" if k else f"learning-{number}"
                yield name, partial(_compared_curves, problem, entries, shown)


def _final_scores(problem: ProblemResult, entries: list[Entry]) -> Figure:
    title = f"{literal(problem.name)}: each seed, and the interquartile mean with its 95% interval"
    figure, axes = chart("", problem.measure, "")
    figure.suptitle(title, color=INK, fontsize=10)
    figure.set_figheight(1.6 + 0.45 * len(entries))
    for place, entry in enumerate(entries):
        scores = np.array(entry.scores, float)
        axes.plot(scores, np.full(len(scores), place + 0.25), "|", color=MUTED)
        axes.plot(
            np.array(entry.interval or [], float),
            [place] * len(entry.interval or []),
            color=colour(place),
            linewidth=3,
        )
        axes.plot(np.array(entry.iqm, float), place, "o", color=colour(place))
    if problem.optimum is not None:
        axes.axvline(problem.optimum, color=INK, linestyle="--", linewidth=1)
        top = axes.get_xaxis_transform()
        axes.text(problem.optimum, 1.01, "optimum", transform=top, ha="center", fontsize=8)
    names = [literal(e.name, 40) + " (not steady)" * bool(e.unsteady) for e in entries]
    axes.set_yticks(range(len(entries)), names)
    axes.set_ylim(len(entries) - 0.4, -0.5)
    return figure


def _compared_curves(problem: ProblemResult, entries: list[Entry], shown: str) -> Figure:
    """Only the entries whose `curve_y` is what is `shown`."""
    title = f"{literal(problem.name)}: interquartile means, with 95% bands"
    figure, axes = chart(title, problem.curve_x, shown)
    for place, entry in enumerate(entries):
        if entry.curve_y != shown:
            continue
        x, middle, low, high = np.array(entry.curve, float).reshape(-1, 4).T
        axes.plot(x, middle, color=colour(place), label=" " + literal(entry.name, 40))
        axes.fill_between(x, low, high, color=colour(place), alpha=0.15, linewidth=0)
    if problem.threshold is not None:
        axes.axhline(problem.threshold, color=MUTED, linestyle=":", label=" threshold")
    if problem.logarithmic:
        logarithmic(axes)
    return finished(figure, axes, None, below=True)
