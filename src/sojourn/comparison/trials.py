"""An experiment's trials: each is checked, given a lasting name, and made fit to travel."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import gymnasium as gym
from threadpoolctl import threadpool_limits

from sojourn.agents.agent import Agent
from sojourn.comparison.basis import Basis, model_digest, path_from
from sojourn.comparison.experiment import Conditions, Experiment, Setup
from sojourn.core.errors import InputError, SojournError, TrainingError
from sojourn.core.parallel import scratch_folder
from sojourn.core.storage import fingerprint
from sojourn.environments.copies import Copies
from sojourn.model.rooms import Rooms
from sojourn.model.stored import export_model
from sojourn.problems.loading import Arguments, Subject, as_subject
from sojourn.problems.problem import Problem
from sojourn.training.driver import start
from sojourn.training.folder import CHECKPOINT
from sojourn.training.new_run import versions_for
from sojourn.training.plan import Plan, plan
from sojourn.training.request import Named, Request, Sitting
from sojourn.usercode.scripts import file_of
from sojourn.usercode.sources import Digests, Sources, digest, running, send_by_value, watching

_UNKNOWABLE = "a Python object"
"""In a trial's name, this stands for code that has no file whose changes could be seen."""


class Trial(NamedTuple):
    problem: str
    entry: str
    seed: int
    subject: bytes
    """Pickled: the problem itself, since a worker may lack its file; or a name that every worker knows."""
    agent: bytes
    conditions: Conditions
    folder: str
    """Named after what the experiment says of it, and the content of the files that it names."""
    basis: Basis
    files: Digests

    def run(self) -> tuple[dict[str, bytes], Digests]:
        """On a worker. Returns the run's files, so that no disk need be shared, and the data that it read."""
        with scratch_folder() as out, threadpool_limits(1), running(self.files) as data:
            try:
                self._train(out)
            except (Exception, SystemExit) as error:  # whatever the user's environment does
                cause = error.__cause__ if isinstance(error, TrainingError) else error
                raise TrainingError(_said(cause or error)) from None
            kept = (file for file in out.glob("[!.]*.*") if file.name != CHECKPOINT)
            files = {file.name: file.read_bytes() for file in kept}
        return files, data

    def _train(self, out: Path) -> None:
        subject, conditions = cloudpickle.loads(self.subject), self.conditions
        named = Named.of(subject, self.problem, conditions.reading, conditions.arguments, Sources())
        if named.reference:
            subject = as_subject(subject, conditions.reading, conditions.arguments)
        request = _request(subject, named, conditions, cloudpickle.loads(self.agent), self.seed)
        start(request, request.problem(), out, Sitting(workers=1))


def _request(subject: Subject, named: Named, given: Conditions, agent: Agent, seed: int) -> Request:
    return Request(subject, named, given.terms, agent, given.budget, seed, given.eval_every)


def trials_of(experiment: Experiment, *, here: bool) -> Iterator[Trial]:
    """Whatever `train` would refuse is refused now; a lack of hardware, only if they run `here`."""
    bases: dict[str, Basis] = {}
    for setup in experiment.problems:
        for trial in _trials_on(setup, experiment, here=here):
            if bases.setdefault(trial.folder, trial.basis) != trial.basis:  # alike only in name
                stem, _, seed = trial.folder.rsplit("-", 2)
                own = fingerprint([trial.folder, trial.problem, trial.entry])[:10]
                trial = trial._replace(folder=f"{stem}-{own}-{seed}")
            yield trial


def _trials_on(setup: Setup, experiment: Experiment, *, here: bool) -> Iterator[Trial]:
    name, source, conditions = setup
    first, home = experiment.seeds[0], experiment.home.resolve()
    with _refusing(f"{experiment.where}, {name}"), watching(source) as behind_problem:
        named = Named.of(source, name, conditions.reading, conditions.arguments, behind_problem)
        subject = as_subject(source, conditions.reading, conditions.arguments)
        kinds = {agent.lists_states: agent for agent in experiment.entries.values()}
        posed = {
            lists_states: _request(subject, named, conditions, agent, first).problem()
            for lists_states, agent in kinds.items()
        }
        if isinstance(subject, gym.Env):  # pickled as it is, it could lose its edits
            subject = Copies(subject)
        known_everywhere = isinstance(source, str) and not file_of(source)[0]
        sent_subject = cloudpickle.dumps(source if known_everywhere else subject)
    for entry, agent in experiment.entries.items():
        problem = posed[agent.lists_states]
        with _refusing(f"{experiment.where}, {entry} on {name}"):
            planned = _checked(problem, agent, conditions, first, here=here)
            pinned = agent
            if planned.agent.uses_torch:
                pinned = _same_on_every_worker(agent, planned.agent)
                planned = plan(problem, pinned, conditions.budget, 1)
            if not here:
                send_by_value(agent.own_files())
            sent_agent = cloudpickle.dumps(pinned.loaded())
        sources = behind_problem | planned.network_sources | agent.sources
        content = _problem_content(source, problem, home), *_agent_content(agent, home)
        basis = _basis(planned, sources, home, source, unknowable=_UNKNOWABLE in content)
        stem = _stem(setup, entry, agent, content)
        for seed in experiment.seeds:
            yield Trial(
                name,
                entry,
                seed,
                sent_subject,
                sent_agent,
                conditions,
                f"{stem}-{seed}",
                basis,
                sources.digests,
            )


def _same_on_every_worker(agent: Agent, resolved: Agent) -> Agent:
    """Threads change the rounding, and a worker with a GPU would choose another network."""
    if preset := resolved.settings().get("preset"):
        agent = agent.changed(preset=preset)
    return agent if "threads" in agent.settings() else agent.changed(threads=1)


@contextmanager
def _refusing(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{where}: {_said(error)}") from error


def _checked(
    problem: Problem, agent: Agent, conditions: Conditions, seed: int, *, here: bool
) -> Plan:
    planned = plan(problem, agent, conditions.budget, 1)
    if here or not planned.agent.uses_torch:
        planned.build(seed).close()
    else:
        with suppress(MemoryError):
            plan(problem, agent.on_device("cpu"), conditions.budget, 1).build(seed).close()
    return planned


def _problem_content(source: object, problem: Problem, home: Path) -> str:
    if isinstance(source, str):
        return _file_content(source, home) or source
    if problem.rooms:
        return fingerprint(asdict(source if isinstance(source, Rooms) else problem.rooms))
    if problem.grid:
        return fingerprint(
            {"map": problem.grid.lines, "goal": isinstance(source, Problem) and problem.goal}
        )
    return model_digest(export_model(problem.data)) if problem.data else _UNKNOWABLE


def _agent_content(agent: Agent, home: Path) -> tuple[str | None, str | None, str | None]:
    """Of its own code, of its network, and of the options that it is given."""
    code = None
    if agent.is_own:
        code = _file_content(agent.reference, home) if agent.reference else _UNKNOWABLE
    network = (
        _UNKNOWABLE
        if agent.own_code().network
        else _file_content(agent.network_reference or "", home)
    )
    if agent.inherited and agent.inherited.is_code:
        return code, network, _UNKNOWABLE
    return code, network, fingerprint(agent.inherited.export()) if agent.inherited else None


def _file_content(reference: str, home: Path) -> str | None:
    file, attribute = file_of(reference)
    if file is None:
        return None
    # One script in two folders has other neighbours and data in each.
    folder = file.resolve().parent
    where = path_from(home, str(folder)) if attribute and folder != home else ""
    return f"{digest(file)}{attribute}{where}"


def _files_among(arguments: Arguments) -> list[str | None]:
    """The digests of those that name a file, as a map's does."""
    names = (each for each in arguments.values() if isinstance(each, str))
    return [digest(Path(name)) for name in names if os.path.isfile(name)]  # noqa: PTH113 (never raises)


def _stem(setup: Setup, entry: str, agent: Agent, content: tuple[str | None, ...]) -> str:
    """A trial's folder, less its seed."""
    problem, code, network, options = content
    terms = setup.conditions.given()
    terms.pop("threshold", None)  # it only changes how the trials are read
    decisive = [problem, agent.label, agent.settings() | {"network": network}, terms]
    decisive += [each for each in (code, options) if each]
    decisive += _files_among(setup.conditions.arguments or {})
    if _UNKNOWABLE in content:  # their names are all that tells two such objects apart
        decisive += [setup.name, entry]
    name = Path(setup.source).name if isinstance(setup.source, str) else setup.name
    stem = re.sub(r"[^\w.=-]+", "-", f"{name}-{agent.label}")[:80]
    return f"{stem}-{fingerprint(decisive)[:10]}"


def _basis(plan: Plan, sources: Sources, home: Path, source: object, *, unknowable: bool) -> Basis:
    references = source, plan.agent.network_reference, plan.agent.reference
    named = (file_of(each)[0] for each in references if isinstance(each, str))
    in_the_name = {str(file.resolve()) for file in named if file}
    keys = {file: path_from(home, file) for file in sources.digests if file not in in_the_name}
    model, versions = plan.model_to_store(), sources.packages | versions_for(plan)
    del versions["python"]
    return Basis(
        plan.loaded.settings(),
        asdict(plan.problem.criterion),
        model_digest(model) if model else None,
        versions,
        {key: sources.digests[file] for file, key in keys.items()},
        {key for file, key in keys.items() if file in sources.certain},
        home,
        reusable=not unknowable,
    )


def _said(error: BaseException) -> str:
    return str(error) if isinstance(error, SojournError) else f"{type(error).__name__}: {error}"
