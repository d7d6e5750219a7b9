"""An experiment's TOML file, as checked trials."""

import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from sojourn.agents.base import Agent
from sojourn.agents.catalogue import agent_named
from sojourn.envs.problem import pose
from sojourn.errors import InputError
from sojourn.learning import Budget
from sojourn.runs.learners import own_network, plan, subject_for
from sojourn.runs.loading import load
from sojourn.sheets.text import read_text

MAX_TRIALS = 100_000
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Terms(_Table):
    """What `train` is given. A problem's own terms take the place of the experiment's."""

    steps: int | None = None
    episodes: int | None = None
    discount_rate: float | None = None
    discount_factor: float | None = None
    terminal: list[str] | str | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(_Terms.model_fields), exclude_none=True)


class _Problem(_Terms):
    problem: str
    name: str | None = None


class _Entry(_Table):
    agent: str
    name: str | None = None
    settings: dict[str, Any] = {}


class _Experiment(_Terms):
    problems: Annotated[list[_Problem], Field(min_length=1)]
    agents: Annotated[list[_Entry], Field(min_length=1)]
    seeds: (
        Annotated[int, Field(ge=1, le=MAX_TRIALS)] | Annotated[list[Seed], Field(min_length=1)]
    ) = 5

    @field_validator("problems", "agents", mode="before")
    @classmethod
    def _names_stand_for_tables(cls, items: Any, about: Any) -> Any:
        key = about.field_name.removesuffix("s")
        return (
            [{key: each} if isinstance(each, str) else each for each in items]
            if isinstance(items, list)
            else items
        )


class Trial(NamedTuple):
    """All that a worker needs, with no path in it."""

    problem: str
    entry: str
    seed: int
    subject: Any
    reference: str | None
    """The problem's name, if that is no file's."""
    agent: Agent
    terms: dict[str, Any]
    folder: str
    """Named after all that decides the result, so that an edited experiment reuses nothing stale."""


def read_trials(path: Path) -> tuple[str, list[Trial]]:
    """The file's text and its trials. Whatever `train` would refuse is refused now."""
    text = read_text(path, 1_000_000)
    try:
        experiment = _Experiment.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}.") from None
    except ValidationError as error:
        first = max(error.errors(), key=lambda each: each["type"] == "extra_forbidden")
        where = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        raise InputError(f"{path}, {where}: {first['msg']}.") from None
    seeds = (
        range(experiment.seeds)
        if isinstance(experiment.seeds, int)
        else sorted(set(experiment.seeds))
    )
    room = MAX_TRIALS // (len(seeds) * len(experiment.problems))
    entries = [
        each
        for entry in experiment.agents
        for each in islice(_expanded(entry, path.parent), room + 1)
    ]
    if len(entries) > room:
        raise InputError(f"{path} has more than the limit of {MAX_TRIALS:,} trials.")
    for names in (
        [name for name, _ in entries],
        [p.name or p.problem for p in experiment.problems],
    ):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{path} has {twice[0]!r} twice. Give each its own name.")
    trials = [
        trial
        for problem in experiment.problems
        for trial in _trials(path, experiment, problem, entries, seeds)
    ]
    return text, trials


def _expanded(entry: _Entry, folder: Path) -> Iterator[tuple[str, Agent]]:
    """One for each combination of the settings that are lists."""
    choices = {
        key: value if isinstance(value, list) else [value] for key, value in entry.settings.items()
    }
    for values in product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        shown = [
            f"{key}={value}"
            for key, value in settings.items()
            if not entry.name or len(choices[key]) > 1
        ]
        if "network" in settings:
            settings["network"] = str(folder / settings["network"])
        yield " ".join([entry.name or entry.agent, *shown]), agent_named(entry.agent, settings)


def _trials(
    path: Path,
    experiment: _Experiment,
    problem: _Problem,
    entries: list[tuple[str, Agent]],
    seeds: Sequence[int],
) -> Iterator[Trial]:
    name, terms = problem.name or problem.problem, experiment.given()
    for pair in ({"steps", "episodes"}, {"discount_rate", "discount_factor"}):
        if pair & problem.given().keys():
            terms = {key: value for key, value in terms.items() if key not in pair}
    terms |= problem.given()
    if not {"steps", "episodes"} & terms.keys():
        raise InputError(
            f"{path} gives {name} no budget. Add steps or episodes, which all agents then share."
        )
    local = str(path.parent / problem.problem)
    content = _content(local)
    loaded = load(local if content else problem.problem)
    for entry, agent in entries:
        subject = subject_for(agent, loaded)
        try:
            posed = pose(
                subject,
                seeds[0],
                terms.get("discount_rate"),
                terms.get("discount_factor"),
                terms.get("terminal"),
            )
            planned = plan(
                posed, agent, Budget.of(terms.get("steps"), terms.get("episodes")), workers=1
            )
            planned.build(seeds[0]).close()
        except InputError as error:
            raise InputError(f"{path}, {entry} on {name}: {error}") from None
        settings = agent.settings()
        settings["network"] = _content(settings.get("network", ""))
        decisive = json.dumps(
            [content or problem.problem, agent.name, settings, terms], sort_keys=True
        )
        if (
            "threads" in planned.agent.settings()
        ):  # trials share the cores, and threads change the rounding
            agent = agent.changed(threads=settings.get("threads", 1), network=own_network(agent))
        stem = re.sub(r"[^\w.=-]+", "-", f"{Path(problem.problem).name}-{agent.name}")[:80]
        folder = f"{stem}-{hashlib.sha256(decisive.encode()).hexdigest()[:10]}"
        for seed in seeds:
            yield Trial(
                name,
                entry,
                seed,
                subject,
                None if content else problem.problem,
                agent,
                terms,
                f"{folder}-{seed}",
            )


def _content(reference: str) -> str | None:
    """A digest of the file that this names, if it names one, and the name within a script."""
    script, _, attribute = reference.rpartition(":")
    file, attribute = (Path(script), attribute) if script.endswith(".py") else (Path(reference), "")
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() + attribute
