"""A comparison's folder. Nothing is written to one that Sojourn did not make."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from sojourn.comparison.trials import Trial
from sojourn.core.errors import InputError
from sojourn.core.formats import COMPARISON, RUN, TRIALS, read_versioned
from sojourn.core.storage import LOCK, locked, make_folder, refuse_if_used, replacing, sweep
from sojourn.usercode.sources import Digests

_SUPERSEDED = "superseded"
_BEGUN = ".unfinished-comparison"
_TRIAL = re.compile(r".+-[0-9a-f]{10}-\d+")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Take a new or empty folder, or an earlier comparison's, for this process alone."""
    if not _is_comparison(folder):
        refuse_if_used(folder)
        make_folder(folder)
        (folder / _BEGUN).touch()
    with locked(folder, "is in use by another comparison"):
        (folder / _BEGUN).touch()
        (folder / TRIALS).mkdir(exist_ok=True)
        sweep(folder)
        sweep(folder / TRIALS)
        yield
        (folder / _BEGUN).unlink()


def _is_comparison(folder: Path) -> bool:
    if (folder / COMPARISON).exists():
        try:
            read_versioned(folder / COMPARISON)
        except InputError as error:
            raise InputError(f"{error} Choose another --out.") from None
        return True
    if (folder / _BEGUN).exists():
        return True
    # 0.1.0 marked an unfinished one by no more than its lock and its trials.
    if not ((folder / LOCK).is_file() and (folder / TRIALS).is_dir()):
        return False
    trials = list((folder / TRIALS).glob("[!.]*"))
    if not trials:
        return {path.name for path in folder.iterdir()} == {LOCK, TRIALS}
    return all(_TRIAL.fullmatch(path.name) and (path / RUN).is_file() for path in trials)


def missing(trials: list[Trial], folder: Path) -> list[Trial]:
    """Those that must be run. An earlier result that no longer holds is moved out of the way."""
    found = []
    for trial in {trial.folder: trial for trial in trials}.values():
        path = folder / TRIALS / trial.folder
        if path.exists() and not trial.basis.holds_for(path):
            (folder / _SUPERSEDED).mkdir(exist_ok=True)
            places = (folder / _SUPERSEDED / f"{path.name}.{number}" for number in count(1))
            path.rename(next(place for place in places if not place.exists()))
        if not path.exists():
            found.append(trial)
    return found


def store(trial: Trial, files: dict[str, bytes], data: Digests, folder: Path) -> None:
    with replacing(folder / TRIALS / trial.folder) as partial:
        partial.mkdir()
        for name, content in files.items():
            (partial / Path(name).name).write_bytes(content)
        trial.basis.write(partial, data)
