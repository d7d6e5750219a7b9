"""A comparison's statistics, from its saved trials."""

from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sojourn.report.curves import training_values
from sojourn.runs.experiment import Trial
from sojourn.runs.run import Run
from sojourn.runs.statistics import interval, iqm, verdict

_POINTS = 50
_COLUMNS = "score", "episode_length", "best_episode", "options", "steps", "seconds"


class _Terms(NamedTuple):
    key: str
    measure: str
    lower_is_better: bool


def gather(trials: list[Trial], folder: Path) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Each problem's entries and verdict, and a table of the trials."""
    done = [trial for trial in trials if (folder / trial.folder).exists()]
    runs = {trial.folder: Run.open(folder / trial.folder) for trial in done}
    problems = [
        _problem(name, list(own), runs)
        for name, own in groupby(trials, lambda trial: trial.problem)
    ]
    rows = [
        [t.problem, t.entry, t.seed, *map(runs[t.folder].result.get, _COLUMNS), t.folder]
        for t in done
    ]
    return problems, pd.DataFrame(rows, columns=["problem", "agent", "seed", *_COLUMNS, "run"])


def _terms(run: Run | None) -> _Terms:
    if run is None:
        return _Terms("score", "score", False)
    if run.manifest.map:
        return _Terms("episode_length", "steps to the goal", True)
    objective, criterion = run.manifest.objective, run.manifest.criterion.name
    return _Terms(
        "score", run.result.get("measure", f"{criterion} {objective}"), objective == "cost"
    )


def _problem(name: str, trials: list[Trial], runs: dict[str, Run]) -> dict[str, Any]:
    finished = [runs[trial.folder] for trial in trials if trial.folder in runs]
    terms, budget = _terms(finished[0] if finished else None), trials[0].terms
    axis = "step" if "steps" in budget else "episode"
    entries, curve_y = [], ""
    for entry, own in groupby(trials, lambda trial: trial.entry):
        seeds = [runs[trial.folder] for trial in own if trial.folder in runs]
        # A policy that never ends has no score, and counts as the worst.
        worst = np.inf if terms.lower_is_better else -np.inf
        scores = np.array(
            [worst if (score := run.result[terms.key]) is None else score for run in seeds]
        )
        curves = [_binned(run, axis, budget[f"{axis}s"]) for run in seeds]
        curve_y = next((label for label, _ in curves if label), curve_y)
        entries.append(
            {
                "name": entry,
                "iqm": iqm(scores) if seeds else None,
                "interval": interval(scores),
                "scores": scores.tolist(),
                "steps": np.mean([run.result["steps"] for run in seeds] or 0),
                "options": sorted(
                    {run.result["options"] for run in seeds if "options" in run.result}
                ),
                "curve": _bands(np.array([values for _, values in curves]), budget[f"{axis}s"])
                if seeds
                else [],
            }
        )
    optima = [run.result.get(f"optimal_{terms.key}") for run in finished]
    winner, sentence = verdict(
        name, entries, lower_is_better=terms.lower_is_better, complete=len(finished) == len(trials)
    )
    return {
        "name": name,
        "measure": terms.measure,
        "lower_is_better": terms.lower_is_better,
        "optimum": iqm(np.array(optima)) if optima and None not in optima else None,
        "curve_x": f"{axis}s",
        "curve_y": curve_y,
        "entries": entries,
        "winner": winner,
        "verdict": sentence,
    }


def _binned(run: Run, axis: str, end: int) -> tuple[str, np.ndarray]:
    """The mean of each stretch of the budget. Of several candidates, only the chosen count's."""
    metrics = run.metrics
    if not len(metrics):
        return "", np.full(_POINTS, np.nan)
    if "options" in metrics:
        metrics = metrics[metrics["options"] == run.result["options"]]
    label, values = training_values(metrics, run.manifest.model_dump())
    return label, values.groupby((metrics[axis] - 1) * _POINTS // end).mean().reindex(
        range(_POINTS)
    ).ffill().to_numpy()


def _bands(curves: np.ndarray, end: int) -> list[list[float]]:
    return [
        [(place + 0.5) * end / _POINTS, iqm(values), *(interval(values) or values.repeat(2))]
        for place, values in enumerate(curves.T)
        if np.isfinite(values).all()
    ]
