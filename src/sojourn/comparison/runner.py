"""Running the trials that a folder lacks, and gathering them all."""

from contextlib import closing
from pathlib import Path

import pandas as pd

from sojourn.comparison.experiment import Experiment
from sojourn.comparison.folder import store
from sojourn.comparison.outcomes import Outcome, outcome_of
from sojourn.comparison.ranking import Contest, Seeds, judge, steps_to
from sojourn.comparison.trials import Trial
from sojourn.core.formats import TRIALS, versions
from sojourn.core.parallel import Pool, Workers, as_finished
from sojourn.core.progress_bar import progress_bar
from sojourn.results.comparison import Failure, ProblemResult

_KEYS = "score", "episode_length", "best_episode", "options", "steps", "seconds", "steady"


def run_trials(trials: list[Trial], folder: Path, jobs: Workers, *, show: bool) -> list[Failure]:
    failures = {}
    with closing(Pool(jobs)) as pool, progress_bar(show, "trials") as bar:
        task = bar.add_task("Comparing", total=len(trials), count=0)
        running = {pool.submit(trial.run): k for k, trial in enumerate(trials)}
        for count, future in enumerate(as_finished(running), 1):
            trial = trials[k := running.pop(future)]
            try:
                files, data = future.result()
            except Exception as error:  # the trial's own, or its worker's
                name = f"{trial.entry} on {trial.problem}, seed {trial.seed}"
                failures[k] = Failure(trial=name, error=str(error) or repr(error))
            else:
                store(trial, files, data, folder)
            bar.update(task, completed=count, count=count)
    return [failures[k] for k in sorted(failures)]


class Gathered:
    """The trials that have finished."""

    def __init__(self, experiment: Experiment, trials: list[Trial], folder: Path) -> None:
        self.experiment = experiment
        paths = ((trial, folder / TRIALS / trial.folder) for trial in trials)
        self.done = [(trial, outcome_of(path)) for trial, path in paths if path.exists()]

    def problems(self) -> list[ProblemResult]:
        experiment = self.experiment
        outcomes: dict[str, dict[str, Seeds]] = {
            setup.name: {entry: {} for entry in experiment.entries} for setup in experiment.problems
        }
        for trial, outcome in self.done:
            outcomes[trial.problem][trial.entry][trial.seed] = outcome
        results = []
        for name, _, conditions in experiment.problems:
            entries, axis = outcomes[name], "steps" if conditions.steps else "episodes"
            complete = all(len(seeds) == len(experiment.seeds) for seeds in entries.values())
            contest = Contest(
                name, entries, complete, axis, conditions.threshold, experiment.baseline
            )
            results.append(judge(contest))
        return results

    def table(self) -> pd.DataFrame:
        columns = ["problem", "agent", "seed", *_KEYS, "run", "auc", "steps_to_threshold"]
        return pd.DataFrame([_row(*each) for each in self.done], columns=columns)

    def versions(self) -> dict[str, str]:
        """All that the trials ran with, which may differ from this machine's."""
        seen: dict[str, set[str]] = {}
        for _, outcome in self.done:
            for name, version in outcome.manifest.versions.items():
                seen.setdefault(name, set()).add(version)
        return {name: ", ".join(sorted(each)) for name, each in seen.items()} or versions()


def _row(trial: Trial, outcome: Outcome) -> list[object]:
    result = outcome.result.model_dump(include=set(_KEYS), exclude_unset=True)
    threshold = trial.conditions.threshold
    area = outcome.curve and outcome.curve.mean_height
    steps = None if threshold is None else steps_to(outcome, threshold)
    return [
        trial.problem,
        trial.entry,
        trial.seed,
        *map(result.get, _KEYS),
        trial.folder,
        area,
        steps,
    ]
