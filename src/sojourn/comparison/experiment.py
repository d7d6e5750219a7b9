"""An experiment, from a TOML file or from a dict with the same keys."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from os import PathLike
from pathlib import Path
from pprint import pformat
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from sojourn.agents.agent import Agent, Settings
from sojourn.agents.catalogue import as_agent, given_options
from sojourn.core.budget import Budget
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.reading import Reading
from sojourn.problems.loading import Source
from sojourn.results.record import Json
from sojourn.sheets.text import read_text
from sojourn.training.inheritance import inheritance
from sojourn.usercode.scripts import file_of

MAX_TRIALS = 100_000

_NO_BOOL = BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)
Whole = Annotated[int, _NO_BOOL]
Number = Annotated[float, _NO_BOOL]
_ONE_OF = {"steps", "episodes"}, {"discount_rate", "discount_factor"}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Conditions(_Table):
    """What every agent on a problem is given. A problem's own take the place of the experiment's."""

    steps: Whole | None = None
    episodes: Whole | None = None
    eval_every: Annotated[Whole, Field(ge=1)] | None = None
    threshold: Annotated[Number, Field(allow_inf_nan=False)] | None = None
    discount_rate: Annotated[Number | str | None, Field(union_mode="left_to_right")] = None
    discount_factor: Number | None = None
    terminal: list[str] | str | None = None
    arguments: Json | None = None
    encoding: str | None = None
    column: dict[str, str] | None = None
    time_unit: str | None = None

    def given(self) -> Json:
        return self.model_dump(include=set(Conditions.model_fields), exclude_none=True)

    @property
    def budget(self) -> Budget:
        return Budget.of(self.steps, self.episodes)

    @property
    def terms(self) -> Terms:
        return Terms(self.discount_rate, self.discount_factor, self.terminal)

    @property
    def reading(self) -> Reading:
        return Reading(self.encoding, self.column, self.time_unit)


class _Problem(Conditions):
    problem: Any
    name: str | None = None


class _Entry(_Table):
    agent: Any
    name: str | None = None
    settings: Settings = {}
    options_from: Any = None


class _Experiment(Conditions):
    name: str | None = None
    problems: Annotated[list[_Problem], Field(min_length=1)]
    agents: Annotated[list[_Entry], Field(min_length=1)]
    seeds: list[Annotated[Whole, Field(ge=0, lt=2**32)]] = Field([*range(5)], min_length=1)
    baseline: str | None = None

    @field_validator("problems", "agents", mode="before")
    @classmethod
    def _a_name_stands_for_a_table(cls, items: object, about: ValidationInfo) -> object:
        key = str(about.field_name).removesuffix("s")
        listed = items if isinstance(items, list | tuple) else [items]
        return [each if isinstance(each, Mapping) else {key: each} for each in listed]

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_count_stands_for_a_list(cls, seeds: object) -> object:
        seeds = int(seeds) if isinstance(seeds, str) and seeds.isdecimal() else seeds
        return list(range(min(seeds, MAX_TRIALS + 1))) if type(seeds) is int else seeds


class Setup(NamedTuple):
    """One problem of an experiment."""

    name: str
    source: Source
    """If it names a file, that is found from the experiment's folder."""
    conditions: Conditions


class Experiment(NamedTuple):
    name: str
    where: str
    """What messages call it."""
    home: Path
    """The folder that its paths start from."""
    text: str
    problems: list[Setup]
    entries: dict[str, Agent]
    seeds: Sequence[int]
    baseline: str


def read_experiment(path: Path, overriding: Json) -> Experiment:
    """`overriding` takes the place of the keys at the top of the file."""
    text = read_text(path, 1_000_000)
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}.") from None
    return _checked({"name": path.stem} | content | overriding, str(path), path.parent, text)


def experiment_of(content: Mapping[str, object], overriding: Json) -> Experiment:
    text = pformat(dict(content), width=100, sort_dicts=False)
    return _checked({**content, **overriding}, "The experiment", Path(), text)


def _checked(content: Json, where: str, home: Path, text: str) -> Experiment:
    try:
        given = _Experiment.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{where}, {_explained(error)}") from None
    seeds = sorted(set(given.seeds))
    room = MAX_TRIALS // (len(seeds) * len(given.problems))
    expanded = (each for entry in given.agents for each in _expanded(entry, where, home))
    if len(entries := list(islice(expanded, room + 1))) > room:
        raise InputError(f"{where} has more than the limit of {MAX_TRIALS:,} trials.")
    problems = [_setup(given, k, where, home) for k in range(len(given.problems))]
    for named in (entries, problems):
        [(name, count)] = Counter(each[0] for each in named).most_common(1)
        if count > 1:
            raise InputError(f"{where} has {name!r} twice. Give each its own name.")
    agents = dict(entries)
    if (baseline := given.baseline or entries[0][0]) not in agents:
        raise InputError(
            f"{where}: the baseline {baseline!r} is none of its agents.{did_you_mean(baseline, agents)} "
            f"They are: {', '.join(islice(agents, 20))}."
        )
    return Experiment(
        given.name or "comparison", where, home, text, problems, agents, seeds, baseline
    )


def _explained(error: ValidationError) -> str:
    first = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
    where = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
    if first["type"] == "extra_forbidden":
        tables: dict[str | int, type[_Table]] = {"problems": _Problem, "agents": _Entry}
        keys = tables.get(first["loc"][0], _Experiment).model_fields
        hint = did_you_mean(str(first["loc"][-1]), keys)
        return f"{where}: no such key.{hint} The keys here are: {', '.join(keys)}."
    return f"{where}: {first['msg']}" + (
        "." if first["type"] == "missing" else f", not {first['input']!r:.60}."
    )


def _setup(experiment: _Experiment, place: int, where: str, home: Path) -> Setup:
    problem = experiment.problems[place]
    named = isinstance(problem.problem, str | PathLike)
    name = problem.name or (str(problem.problem) if named else f"problem {place + 1}")
    if not problem.name and problem.arguments:
        name = " ".join([name, *(f"{key}={value}" for key, value in problem.arguments.items())])
    own = problem.given()
    replaced = {key for pair in _ONE_OF if pair & own.keys() for key in pair}
    shared = {key: value for key, value in experiment.given().items() if key not in replaced}
    conditions = Conditions(**shared | own)
    if conditions.steps is None and conditions.episodes is None:
        raise InputError(
            f"{where} gives {name} no budget. Add steps or episodes, which all agents then share."
        )
    if conditions.eval_every and conditions.episodes:
        raise InputError(
            f"{where}: eval_every counts steps, so give {name} a budget of steps alone."
        )
    return Setup(name, _from(home, str(problem.problem)) if named else problem.problem, conditions)


def _from(home: Path, name: str) -> str:
    return str(home / name) if file_of(name)[0] else name


def _expanded(entry: _Entry, where: str, home: Path) -> Iterator[tuple[str, Agent]]:
    """One for each combination of the settings that are lists."""
    choices = {
        key: value if isinstance(value, list) else [value] for key, value in entry.settings.items()
    }
    if not all(choices.values()):
        raise InputError(
            f"{where}: a setting of {entry.agent} is an empty list. Give it a value, or leave it out."
        )
    source = entry.options_from
    inherited = None
    if source is not None:
        inherited = inheritance(home / source if isinstance(source, str | PathLike) else source)
    for values in product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        shown = {
            key: value for key, value in settings.items() if not entry.name or len(choices[key]) > 1
        }
        if isinstance(network := settings.get("network"), str):
            settings["network"] = str(home / network)
        agent = as_agent(
            _from(home, entry.agent) if isinstance(entry.agent, str) else entry.agent, settings
        )
        agent = given_options(agent, inherited) if inherited else agent
        if not entry.name:
            shown = _distinctive(entry.agent) | shown
            if inherited:
                shown["options_from"] = source if isinstance(source, str | PathLike) else "given"
        name = " ".join(
            [entry.name or agent.label, *(f"{key}={value}" for key, value in shown.items())]
        )
        yield name, agent


def _distinctive(agent: object) -> Settings:
    """The settings that tell one instance of an agent from another."""
    if not isinstance(agent, Agent):
        return {}
    usual = type(agent).model_fields
    settings = agent.settings().items()
    return {key: value for key, value in settings if value not in (usual[key].default, "auto")}
