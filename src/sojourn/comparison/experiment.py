"""An experiment's TOML file."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from sojourn.agents.agent import Agent
from sojourn.agents.catalogue import as_agent
from sojourn.core.errors import InputError, did_you_mean
from sojourn.sheets.text import read_text

MAX_TRIALS = 100_000

_NO_BOOL = BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)
Whole = Annotated[int, _NO_BOOL]
Number = Annotated[float, _NO_BOOL]
_ONE_OF = {"steps", "episodes"}, {"discount_rate", "discount_factor"}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Terms(_Table):
    """What `train` is given. A problem's own terms take the place of the experiment's."""

    steps: Whole | None = None
    episodes: Whole | None = None
    discount_rate: Annotated[Number | str | None, Field(union_mode="left_to_right")] = None
    discount_factor: Number | None = None
    terminal: list[str] | str | None = None
    encoding: str | None = None
    column: dict[str, str] | None = None
    time_unit: str | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(_Terms.model_fields), exclude_none=True)


class _Problem(_Terms):
    problem: str
    name: str | None = None


class _Entry(_Table):
    agent: str
    name: str | None = None
    settings: dict[str, Any] = {}


class _File(_Terms):
    problems: Annotated[list[_Problem], Field(min_length=1)]
    agents: Annotated[list[_Entry], Field(min_length=1)]
    seeds: list[Annotated[Whole, Field(ge=0, lt=2**32)]] = Field([*range(5)], min_length=1)

    @field_validator("problems", "agents", mode="before")
    @classmethod
    def _names_stand_for_tables(cls, items: Any, about: Any) -> Any:
        key = about.field_name.removesuffix("s")
        return [
            {key: each} if isinstance(each, str) else each
            for each in (items if isinstance(items, list) else [items])
        ]

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_count_stands_for_a_list(cls, seeds: Any) -> Any:
        seeds = int(seeds) if isinstance(seeds, str) and seeds.isdecimal() else seeds
        return list(range(min(seeds, MAX_TRIALS + 1))) if type(seeds) is int else seeds


class Experiment(NamedTuple):
    path: Path
    text: str
    problems: list[tuple[str, str, dict[str, Any]]]
    """Each one's name, what `load` takes, and its terms."""
    entries: list[tuple[str, Agent]]
    seeds: Sequence[int]


def read_experiment(path: Path, **overriding: Any) -> Experiment:
    """`overriding` takes the place of the keys at the top of the file."""
    text = read_text(path, 1_000_000)
    try:
        file = _File.model_validate(tomllib.loads(text) | overriding)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}, {_explained(error)}") from None
    seeds = sorted(set(file.seeds))
    room = MAX_TRIALS // (len(seeds) * len(file.problems))
    entries = list(
        islice((each for entry in file.agents for each in _expanded(entry, path)), room + 1)
    )
    if len(entries) > room:
        raise InputError(f"{path} has more than the limit of {MAX_TRIALS:,} trials.")
    problems = [
        (each.name or each.problem, each.problem, _terms(file, each, path))
        for each in file.problems
    ]
    for named in (entries, problems):
        if twice := [
            name for name, count in Counter(each[0] for each in named).items() if count > 1
        ]:
            raise InputError(f"{path} has {twice[0]!r} twice. Give each its own name.")
    return Experiment(path, text, problems, entries, seeds)


def _explained(error: ValidationError) -> str:
    first = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
    where = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
    if first["type"] == "extra_forbidden":
        tables: dict[Any, type[_Table]] = {"problems": _Problem, "agents": _Entry}
        keys = tables.get(first["loc"][0], _File).model_fields
        hint = did_you_mean(str(first["loc"][-1]), keys)
        return f"{where}: no such key.{hint} The keys here are: {', '.join(keys)}."
    return f"{where}: {first['msg']}" + (
        "." if first["type"] == "missing" else f", not {first['input']!r:.60}."
    )


def _terms(file: _File, problem: _Problem, path: Path) -> dict[str, Any]:
    own = problem.given()
    replaced = {key for pair in _ONE_OF if pair & own.keys() for key in pair}
    terms = {key: value for key, value in file.given().items() if key not in replaced} | own
    if not _ONE_OF[0] & terms.keys():
        raise InputError(
            f"{path} gives {problem.problem} no budget. Add steps or episodes, which all agents then share."
        )
    return terms


def _expanded(entry: _Entry, path: Path) -> Iterator[tuple[str, Agent]]:
    """One for each combination of the settings that are lists."""
    choices = {
        key: value if isinstance(value, list) else [value] for key, value in entry.settings.items()
    }
    if not all(choices.values()):
        raise InputError(
            f"{path}: a setting of {entry.agent} is an empty list. Give it a value, or leave it out."
        )
    for values in product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        shown = [
            f"{key}={value}"
            for key, value in settings.items()
            if not entry.name or len(choices[key]) > 1
        ]
        if "network" in settings:
            settings["network"] = str(path.parent / str(settings["network"]))
        yield " ".join([entry.name or entry.agent, *shown]), as_agent(entry.agent, settings)
