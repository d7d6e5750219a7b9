"""A comparison's statistics, from its saved trials."""

from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sojourn.comparison.basis import RUN_AGAIN
from sojourn.comparison.statistics import interval, iqm, verdict
from sojourn.comparison.trials import Trial
from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.core.formats import RUN, reading
from sojourn.report.curves import training_values
from sojourn.report.words import judged_by
from sojourn.training.run import Run

_POINTS = 50
_COLUMNS = "score", "episode_length", "best_episode", "options", "steps", "seconds", "steady"


class _Outcome(NamedTuple):
    result: dict[str, Any]
    measure: str
    lower_is_better: bool
    score: float
    """A policy that never ends has none, and counts as the worst."""
    optimum: float | None
    curve_y: str
    curve: Floats
    episodic: bool


def gather(trials: list[Trial], folder: Path) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Each problem's entries and verdict, and a table of the trials."""
    done = [trial for trial in trials if (folder / trial.folder).exists()]
    outcomes = {trial.folder: _outcome(trial, folder / trial.folder) for trial in done}
    problems = [
        _problem(name, list(own), outcomes)
        for name, own in groupby(trials, lambda trial: trial.problem)
    ]
    rows = [
        [t.problem, t.entry, t.seed, *map(outcomes[t.folder].result.get, _COLUMNS), t.folder]
        for t in done
    ]
    return problems, pd.DataFrame(rows, columns=["problem", "agent", "seed", *_COLUMNS, "run"])


def _axis(trial: Trial) -> tuple[str, int]:
    name = "step" if "steps" in trial.terms else "episode"
    return name, trial.terms[f"{name}s"]


def _outcome(trial: Trial, path: Path) -> _Outcome:
    with reading(path / RUN, RUN_AGAIN):
        run = Run.open(path)
        manifest, result, metrics = run.manifest.model_dump(), run.result, run.metrics
        key = judged_by(manifest)
        measure = result.get("measure", f"{result['criterion']} {result['objective']}")
        lower = key != "score" or result["objective"] == "cost"
        score = (np.inf if lower else -np.inf) if result[key] is None else float(result[key])
        label, curve, (axis, end) = "", np.full(_POINTS, np.nan), _axis(trial)
        if "options" in metrics:  # of several candidates, the chosen count's
            metrics = metrics[metrics["options"] == result["options"]]
        if len(metrics):
            label, values = training_values(metrics, manifest)
            curve = (
                values.groupby((metrics[axis] - 1) * _POINTS // end)
                .mean()
                .reindex(range(_POINTS))
                .ffill()
            )
        measure = measure if key == "score" else "steps to the goal"
        best = result.get(f"optimal_{key}")
        return _Outcome(
            result, measure, lower, score, best, label, np.asarray(curve), run.manifest.episodic
        )


def _problem(name: str, trials: list[Trial], outcomes: dict[str, _Outcome]) -> dict[str, Any]:
    def finished(among: Any) -> list[_Outcome]:
        return [outcomes[trial.folder] for trial in among if trial.folder in outcomes]

    (axis, end), done = _axis(trials[0]), finished(trials)
    if len({each.episodic for each in done}) > 1:
        raise InputError(
            f"On {name}, an episode ended in some trials, while the others took the environment to "
            'run for ever, so their scores cannot be compared. Set metadata = {"episodic": True} in '
            "its class, or for the long-run average give a discount_rate of 0."
        )
    entries = [
        _entry(entry, finished(own), end)
        for entry, own in groupby(trials, lambda trial: trial.entry)
    ]
    lower, optima = bool(done and done[0].lower_is_better), [each.optimum for each in done]
    winner, sentence = verdict(
        name, entries, lower_is_better=lower, complete=len(done) == len(trials)
    )
    if unsteady := sum(entry["unsteady"] for entry in entries):
        winner = None
        sentence = f"On {name}, {unsteady} of the scores are not steady, so no winner is named."
    return {
        "name": name,
        "measure": done[0].measure if done else "score",
        "lower_is_better": lower,
        "optimum": iqm(np.array(optima)) if optima and None not in optima else None,
        "curve_x": f"{axis}s",
        "entries": entries,
        "winner": winner,
        "verdict": sentence,
    }


def _entry(name: str, seeds: list[_Outcome], end: int) -> dict[str, Any]:
    scores = np.array([each.score for each in seeds])
    unsteady = sum(each.result.get("steady") is False for each in seeds)
    bands = [
        [(place + 0.5) * end / _POINTS, iqm(values), *(interval(values) or values.repeat(2))]
        for place, values in enumerate(np.transpose([each.curve for each in seeds]))
        if np.isfinite(values).all()
    ]
    return {
        "name": name,
        "iqm": iqm(scores) if seeds else None,
        "interval": None if unsteady else interval(scores),
        "scores": scores.tolist(),
        "unsteady": unsteady,
        "steps": np.mean([each.result["steps"] for each in seeds] or 0),
        "options": sorted({each.result["options"] for each in seeds if "options" in each.result}),
        "curve_y": seeds[0].curve_y if bands else None,
        "curve": bands,
    }
