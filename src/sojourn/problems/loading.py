"""From the name of a problem to the model, map or environment that it names."""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.examples.catalogue import FORMS, MAPS, MODELS
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP
from sojourn.model.table import read_table
from sojourn.sheets.header import MissingColumn
from sojourn.sheets.reader import Tabular, read_sheet, sources_of
from sojourn.usercode.scripts import TABLES, attribute_of, blaming, file_of

# Gymnasium, pandas and SciPy's image tools are imported only when needed, so that `solve` starts quickly.
if TYPE_CHECKING:
    from collections.abc import Callable

    import pandas as pd

    from sojourn.environments.simpy_model import SimPyModel
    from sojourn.environments.task import EnvMaker
    from sojourn.model.grid import Grid
    from sojourn.problems.problem import Problem
    from sojourn.spaces.description import Env

Subject: TypeAlias = "SMDP | Dynamics | Grid | Env | EnvMaker | SimPyModel | Problem"
"""What a problem is about, before it has a criterion."""
Source: TypeAlias = "str | PathLike[str] | pd.DataFrame | Subject | Callable[..., Subject]"
"""Anything that a user may give as a problem."""
Arguments = Mapping[str, object]
"""Keywords for `gymnasium.make`, or for the function that makes the problem."""


def as_subject(
    given: Source, reading: Reading = AS_IT_IS, arguments: Arguments | None = None
) -> Subject:
    if isinstance(given, str | PathLike):
        subject = _named(str(given), reading, arguments or {})
    else:
        subject = _made(given, reading, arguments or {}, "The problem")
    return _in_unit(subject, reading.time_unit)


def load_beside(
    problem: Source, policy: Path, reading: Reading, arguments: Arguments | None
) -> Subject:
    """As `as_subject`, where a heading in `reading` may be the policy table's alone."""
    try:
        return as_subject(problem, reading, arguments)
    except InputError:
        if not (reading.column and policy.is_file()):
            raise
        taken = read_sheet(policy, ("state", "action"), reading=reading).chosen
        rest = {name: heading for name, heading in reading.column.items() if name not in taken}
        return as_subject(problem, replace(reading, column=rest), arguments)


def listed(subject: Subject) -> Subject:
    """The subject, with its states listed if it is a Dynamics."""
    return subject.listed() if isinstance(subject, Dynamics) else subject


def function_of(given: Source) -> "Callable[..., object] | None":
    """The function that makes the problem, if that is what was given or named."""
    if not isinstance(given, str | PathLike):
        return given if callable(given) else None
    if str(given) in MODELS:
        return _example(str(given))
    script, attribute = file_of(str(given))
    if not (script and attribute):
        return None
    with blaming(path := script.resolve()):
        return found if callable(found := attribute_of(path, attribute)) else None


def _example(name: str) -> "Callable[..., SMDP]":
    module = name.replace("-", "_")
    return vars(importlib.import_module(f"sojourn.examples.{module}"))[module]


def _named(name: str, reading: Reading, arguments: Arguments) -> Subject:
    script, attribute = file_of(name)
    suffix = Path(name).suffix.lower()
    if name in MODELS:
        return _made(_example(name), reading, arguments, name)
    stem, _, form = name.rpartition("-")
    if stem in MAPS and form in FORMS:
        return _map(stem, reading, {"form": form, **arguments})
    if name in MAPS or suffix == ".txt":
        return _map(name, reading, arguments)
    if suffix in TABLES:
        if arguments:
            raise _takes_none(name)
        return _table(name, reading)
    if script and attribute:
        return _from_script(script.resolve(), attribute, reading, arguments)
    if script:
        raise InputError(f"Say what to take from {name}, as in {name}:model.")
    if Path(name).is_file():
        raise InputError(f"{name}: save a table as .csv or .xlsx, and a map as .txt.")
    from sojourn.environments.registry import env_maker

    forms = [f"{stem}-{form}" for stem in MAPS for form in FORMS]
    return env_maker(name, arguments, hint=did_you_mean(name, [*MODELS, *MAPS, *forms]))


def _map(name: str, reading: Reading, arguments: Arguments) -> "Grid":
    from sojourn.model.grid import Grid

    grid = replace(Grid.read(MAPS.get(name, name), reading.encoding), source=name)
    return _with_arguments(grid, arguments, name) if arguments else grid


def _made(given: object, reading: Reading, arguments: Arguments, name: str) -> Subject:
    """The object itself, or what a function returns. One that makes environments is kept, to make more."""
    made = given
    if callable(given):
        _check_arguments(given, arguments, name)
        made = given(**arguments)
    elif arguments:
        return _with_arguments(given, arguments, name)
    if isinstance(made, SMDP | Dynamics):
        return made

    import gymnasium as gym
    import pandas as pd

    from sojourn.environments.simpy_model import SimPyModel
    from sojourn.model.grid import Grid
    from sojourn.problems.problem import Problem

    if isinstance(made, gym.Env) and callable(given):
        made.close()
        return partial(given, **arguments) if arguments else given
    if isinstance(made, Grid | gym.Env | SimPyModel | Problem):
        return made
    if isinstance(made, pd.DataFrame):
        return _table(made, reading)
    raise InputError(f"{name} is {made!r:.80}, not a model, a map or a Gymnasium environment.")


def _with_arguments(given: object, arguments: Arguments, name: str) -> "Grid":
    from sojourn.model.grid import Grid
    from sojourn.model.rooms import Rooms

    if not isinstance(given, Grid):
        raise _takes_none(name)
    return Rooms.of(given, arguments)


def _check_arguments(make: "Callable[..., object]", arguments: Arguments, name: str) -> None:
    if not arguments:
        return
    try:
        inspect.signature(make).bind(**arguments)
    except TypeError as error:
        raise InputError(f"The arguments do not suit {name}: {error}.") from None


def _takes_none(name: str) -> InputError:
    return InputError(
        f"{name} takes no arguments. They are for a map, a Gymnasium id or a function."
    )


def _table(table: Tabular, reading: Reading) -> SMDP:
    try:
        return read_table(table, reading)
    except MissingColumn:
        from sojourn.records.suggestion import WrongForm, suggest

        suggestion = suggest(sources_of(table, reading), reading)
        if suggestion and not suggestion.may_be_a_model:
            raise WrongForm(suggestion) from None
        raise


def _from_script(path: Path, attribute: str, reading: Reading, arguments: Arguments) -> Subject:
    with blaming(path):
        return _made(attribute_of(path, attribute), reading, arguments, f"{path}:{attribute}")


def _in_unit(subject: Subject, time_unit: str | None) -> Subject:
    """A listed model, with its unit named."""
    if not isinstance(subject, SMDP) or time_unit in (None, subject.time_unit):
        return subject
    if subject.time_unit:
        raise InputError(
            f"{subject.source} counts time by the {subject.time_unit}, not the {time_unit}."
        )
    return replace(subject, time_unit=time_unit)
