"""`compare`."""

import re
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from warnings import warn

import pandas as pd

from sojourn.comparison.experiment import experiment_of, read_experiment
from sojourn.comparison.folder import claimed, missing
from sojourn.comparison.runner import Gathered, run_trials
from sojourn.comparison.trials import trials_of
from sojourn.core.errors import Interrupted, TrialsFailed
from sojourn.core.formats import COMPARISON, write_versioned
from sojourn.core.labels import counted
from sojourn.core.parallel import Workers, sweep_scratch_folders
from sojourn.core.reading import Reading
from sojourn.core.storage import copy_folder, replacing
from sojourn.report.comparison_folder import draw_comparison, report_comparison
from sojourn.results.comparison import ComparisonResult
from sojourn.results.record import Json
from sojourn.sheets.writer import write_csv


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes:
        path: Its folder.
        record: Each problem's entries, paired differences and verdict, with typed attributes.
        trials: A row for each finished trial.
    """

    path: Path
    record: ComparisonResult
    trials: pd.DataFrame

    @property
    def result(self) -> Json:
        """What `compare --json` prints."""
        return self.record.model_dump(mode="json")

    def save(self, folder: str | PathLike[str]) -> Path:
        """Copy the comparison, with its trials, into a new folder."""
        return copy_folder(self.path, Path(folder))

    def report(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html in its folder, and return its path."""
        return report_comparison(self.path, out)

    def __repr__(self) -> str:
        return f"<Comparison in {self.path}: {self.record.summary().answer}>"


def compare(
    experiment: str | PathLike[str] | Mapping[str, object],
    *,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    jobs: Workers = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Train problems × agents × settings × seeds at equal budgets, and compare them.

    Only the trials that `out` lacks are run. One that fails is listed in the result's `failures`, and is
    tried again the next time.

    Args:
        experiment: A TOML file, or a dict with the same keys. In a dict, problems and agents may be
            objects, as for `train`.
        encoding: Takes the place of that key at the top of the experiment.
        column: Likewise.
        time_unit: Likewise.
        jobs: A number of local cores, or an executor such as Dask's. By default, every core.
        out: A new folder, or an earlier comparison's. By default it is the experiment's name, in `runs/`.
        progress: Whether to show a progress bar on a terminal.
    """
    overriding = {k: v for k, v in asdict(Reading(encoding, column, time_unit)).items() if v}
    if isinstance(experiment, Mapping):
        asked = experiment_of(experiment, overriding)
    else:
        asked = read_experiment(Path(experiment), overriding)
    folder = Path(out or Path("runs", re.sub(r"[/\\:]|^\.+$", "-", asked.name)))
    trials = list(trials_of(asked, here=not isinstance(jobs, Executor)))
    try:
        with claimed(folder):
            wanted = missing(trials, folder)
            failures = run_trials(wanted, folder, jobs, show=progress)
            gathered = Gathered(asked, trials, folder)
            result = ComparisonResult(
                name=asked.name,
                problems=gathered.problems(),
                finished=len(gathered.done),
                ran=len(wanted),
                failures=failures,
            )
            comparison = Comparison(folder, result, gathered.table())
            with replacing(folder / "trials.csv") as partial:
                write_csv(comparison.trials, partial)
            draw_comparison(folder, result)
            recipe = {
                "experiment": asked.text,
                "settings": overriding,
                "versions": gathered.versions(),
            }
            write_versioned(folder / COMPARISON, comparison.result | recipe)
    except KeyboardInterrupt:
        raise Interrupted(
            f"Stopped. The finished trials are in {folder}; the same command does the rest."
        ) from None
    finally:
        sweep_scratch_folders()
    if failures:
        first = f"{failures[0].trial}: {failures[0].error}"
        warn(
            f"{counted(len(failures), 'trial')} failed. The first was {first}",
            TrialsFailed,
            stacklevel=2,
        )
    return comparison
