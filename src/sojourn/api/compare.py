"""`compare`: runs an experiment's missing trials, and gathers them all."""

from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sojourn.comparison.experiment import read_experiment
from sojourn.comparison.folder import FIGURES, claimed, drop_pictures, missing, store
from sojourn.comparison.outcomes import gather
from sojourn.comparison.trials import Trial, trials_of
from sojourn.core.errors import Interrupted
from sojourn.core.formats import COMPARISON, TRIALS, versions, write_versioned
from sojourn.core.parallel import Pool, Workers, as_finished, sweep_scratch_folders
from sojourn.core.progress_bar import progress_bar
from sojourn.core.reading import Reading
from sojourn.core.storage import plain, replacing
from sojourn.report.figures import comparison_figures
from sojourn.report.folders import write_report
from sojourn.report.style import save_all
from sojourn.sheets.writer import write_csv
from sojourn.training.run import Run


@dataclass(frozen=True)
class Comparison:
    path: Path
    result: dict[str, Any]
    """What `compare --json` prints."""
    trials: pd.DataFrame
    """A row for each finished trial."""

    def report(self) -> Path:
        return write_report(self.path)


def compare(
    experiment: str | PathLike[str],
    *,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    jobs: Workers = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Run the trials of a TOML file that `out` lacks, on `jobs`: a number of cores, or an executor.

    A trial that fails is listed in the result's `failures`, and is tried again the next time.
    `encoding`, `column` and `time_unit` take the place of those keys at the top of the file.
    """
    file = Path(experiment)
    reading = asdict(Reading(encoding, column, time_unit))
    given = {key: value for key, value in reading.items() if value}
    read, folder = read_experiment(file, **given), Path(out or Path("runs", file.stem))
    trials = list(trials_of(read, here=not isinstance(jobs, Executor)))
    try:
        with claimed(folder):
            wanted = missing(trials, folder)
            failures = _run_all(wanted, folder, jobs, progress)
            problems, table = gather(trials, folder / TRIALS)
            counts = {"finished": len(table), "ran": len(wanted), "failures": failures}
            result = plain({"name": file.stem, "problems": problems} | counts)
            with replacing(folder / "trials.csv") as partial:
                write_csv(table, partial)
            drop_pictures(folder)
            save_all(comparison_figures(result), folder / FIGURES)
            write_versioned(
                folder / COMPARISON,
                result
                | {
                    "experiment": read.text,
                    "settings": given,
                    "versions": _versions(trials, folder),
                },
            )
    except KeyboardInterrupt:
        raise Interrupted(
            f"Stopped. The finished trials are in {folder}; the same command does the rest."
        ) from None
    finally:
        sweep_scratch_folders()
    return Comparison(folder, result, table)


def _versions(trials: list[Trial], folder: Path) -> dict[str, str]:
    """All that the trials ran with, which may differ from these."""
    seen: dict[str, set[str]] = {}
    for path in filter(Path.exists, (folder / TRIALS / trial.folder for trial in trials)):
        for name, version in Run.open(path).manifest.versions.items():
            seen.setdefault(name, set()).add(version)
    return {name: ", ".join(sorted(each)) for name, each in seen.items()} or versions()


def _run_all(trials: list[Trial], folder: Path, jobs: Workers, show: bool) -> list[dict[str, str]]:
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
                failures[k] = {"trial": name, "error": str(error) or repr(error)}
            else:
                store(trial, files, data, folder)
            bar.update(task, completed=count, count=count)
    return [failures[k] for k in sorted(failures)]
