"""From the name of a problem to the problem."""

import importlib
import traceback
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from sojourn.core.errors import InputError, SojournError, did_you_mean
from sojourn.examples.catalogue import MAPS, MODELS
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP
from sojourn.sheets.header import MissingColumn
from sojourn.sheets.reader import read_sheet, sources_of
from sojourn.sheets.reading import AS_IT_IS, Reading
from sojourn.usercode.scripts import TABLES, attribute_of, file_of


def load(
    problem: str | PathLike[str],
    reading: Reading | None = None,
    *,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Any:
    """A built-in name, a table, a map, a Gymnasium id, or `file.py:name`.

    Returns an SMDP, a Dynamics, a Grid, or a function that makes a Gymnasium environment.
    The keywords are those of `SMDP.read`; a `reading` holds all three.
    """
    reading = reading or Reading(encoding, column, time_unit)
    return _in_unit(_loaded(str(problem), reading), reading.time_unit)


def load_beside(problem: str | PathLike[str], policy: Path, reading: Reading) -> Any:
    """As `load`, where a heading in `reading` may be the policy table's alone."""
    try:
        return load(problem, reading)
    except InputError:
        if not (reading.column and policy.is_file()):
            raise
        policys = read_sheet(policy, ("state", "action"), reading=reading).chosen
        rest = {name: heading for name, heading in reading.column.items() if name not in policys}
        return load(problem, replace(reading, column=rest))


def _loaded(name: str, reading: Reading) -> Any:
    script, attribute = file_of(name)
    suffix = Path(name).suffix.lower()
    if name in MODELS:
        module = name.replace("-", "_")
        return getattr(importlib.import_module(f"sojourn.examples.{module}"), module)()
    if name in MAPS or suffix == ".txt":
        from sojourn.model.grid import Grid

        if name in MAPS:
            return replace(Grid.read(MAPS[name]), source=name)
        return Grid.read(name, reading.encoding)
    if suffix in TABLES:
        return _table(name, reading)
    if script and attribute:
        return _from_script(script.resolve(), attribute)
    if script:
        raise InputError(f"Say what to take from {name}, as in {name}:model.")
    if Path(name).is_file():
        raise InputError(f"{name}: save a table as .csv or .xlsx, and a map as .txt.")
    from sojourn.environments.registry import env_maker

    return env_maker(name, hint=did_you_mean(name, [*MODELS, *MAPS]))


def _table(name: str, reading: Reading) -> SMDP:
    try:
        return SMDP.read(name, **asdict(reading))
    except MissingColumn:
        from sojourn.records.suggestion import WrongForm, suggest

        suggestion = suggest(sources_of(name, reading), reading)
        if suggestion and not suggestion.may_be_a_model:
            raise WrongForm(suggestion) from None
        raise


def _in_unit(subject: Any, time_unit: str | None) -> Any:
    """A listed model, with its unit named."""
    if not isinstance(subject, SMDP) or time_unit in (None, subject.time_unit):
        return subject
    if subject.time_unit:
        raise InputError(
            f"{subject.source} counts time by the {subject.time_unit}, not the {time_unit}."
        )
    return replace(subject, time_unit=time_unit)


def as_subject(given: Any, reading: Reading = AS_IT_IS, source: str = "The problem") -> Any:
    """A model, map or environment, given one or a function that returns one."""
    import gymnasium as gym

    from sojourn.model.grid import Grid

    if isinstance(given, str | PathLike):
        return load(given, reading)
    made = given() if callable(given) else given
    if not isinstance(made, SMDP | Dynamics | Grid | gym.Env):
        raise InputError(
            f"{source} is {made!r:.80}, not a model, a map or a Gymnasium environment."
        )
    if made is not given and isinstance(made, gym.Env):
        made.close()
        return given
    return _in_unit(made, reading.time_unit)


def listed(subject: Any) -> Any:
    """The subject, with its states listed if it is a Dynamics."""
    return subject.listed() if isinstance(subject, Dynamics) else subject


def _from_script(path: Path, attribute: str) -> Any:
    try:
        return as_subject(attribute_of(path, attribute), source=f"{path}:{attribute}")
    except SojournError:
        raise
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error
