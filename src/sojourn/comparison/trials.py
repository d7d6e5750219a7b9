"""An experiment's trials: each is checked, given a lasting name, and made fit to travel."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
from threadpoolctl import threadpool_limits

from sojourn.agents.agent import Agent
from sojourn.comparison.basis import Basis, model_digest, path_from
from sojourn.comparison.experiment import Experiment
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError, SojournError, TrainingError
from sojourn.core.parallel import scratch_folder
from sojourn.core.reading import Reading
from sojourn.environments.copies import Copies
from sojourn.model.stored import export_model
from sojourn.problems.loading import as_subject
from sojourn.problems.problem import Problem
from sojourn.training.driver import posed_for, train
from sojourn.training.folder import versions_for
from sojourn.training.plan import Plan, plan
from sojourn.training.run import CHECKPOINT
from sojourn.usercode.scripts import file_of
from sojourn.usercode.sources import Digests, Sources, digest, running, watching


class Trial(NamedTuple):
    problem: str
    entry: str
    seed: int
    subject: bytes
    """Pickled: the problem itself if it came from a file, which a worker may lack; else its name."""
    agent: bytes
    terms: dict[str, Any]
    folder: str
    """Named after what the experiment says of it, and the content of the files that it names."""
    basis: Basis
    files: Digests

    def run(self) -> tuple[dict[str, bytes], Digests]:
        """On a worker. Its files travel back as bytes, so no disk need be shared; and what it read."""
        with scratch_folder() as out, threadpool_limits(1), running(self.files) as data:
            quiet: dict[str, Any] = {"jobs": 1, "progress": False, "figures": False}
            try:
                train(
                    cloudpickle.loads(self.subject),
                    cloudpickle.loads(self.agent),
                    **self.terms,
                    seed=self.seed,
                    name=self.problem,
                    out=out,
                    **quiet,
                )
            except (Exception, SystemExit) as error:  # whatever the user's environment does
                cause = error.__cause__ if isinstance(error, TrainingError) else error
                raise TrainingError(_said(cause or error)) from None
            kept = (file for file in out.glob("[!.]*.*") if file.name != CHECKPOINT)
            files = {file.name: file.read_bytes() for file in kept}
        return files, data


def trials_of(experiment: Experiment, *, here: bool) -> Iterator[Trial]:
    """Whatever `train` would refuse is refused now; a lack of hardware, only if they run `here`."""
    for name, reference, terms in experiment.problems:
        yield from _trials_on(experiment, name, reference, terms, here=here)


def _trials_on(
    experiment: Experiment, name: str, reference: str, terms: dict[str, Any], *, here: bool
) -> Iterator[Trial]:
    first, home, local = experiment.seeds[0], experiment.path.parent, file_of(reference)[0]
    source, where = str(home / reference) if local else reference, experiment.path
    with _refusing(f"{where}, {name}"), watching(source) as behind_problem:
        reading = Reading(terms.get("encoding"), terms.get("column"), terms.get("time_unit"))
        budget = Budget.of(terms.get("steps"), terms.get("episodes"))
        loaded = as_subject(source, reading)
        criterion = [terms.get(key) for key in ("discount_rate", "discount_factor", "terminal")]
        kinds = {agent.lists_states: agent for _, agent in experiment.entries}
        posed = {
            deep: posed_for(agent, loaded, reading, first, *criterion)
            for deep, agent in kinds.items()
        }
        if isinstance(loaded, gym.Env):  # pickled as it is, it could lose its edits
            loaded = Copies(loaded)
        subject = cloudpickle.dumps(loaded if local else reference)
    content = _digest(source) or reference
    for entry, agent in experiment.entries:
        problem, network = posed[agent.lists_states], agent.settings().get("network")
        with _refusing(f"{where}, {entry} on {name}"), watching(network) as behind_network:
            planned = _checked(problem, agent, budget, first, here=here)
            portable = _portable(agent, planned)
            sent = cloudpickle.dumps(agent.changed(**portable))
        sources = behind_problem | behind_network
        planned = planned._replace(agent=planned.agent.changed(**portable))
        basis = _basis(problem, planned, sources, home.resolve(), [source, network or ""])
        settings = agent.settings() | {"network": _digest(network or "")}
        decisive = json.dumps([content, agent.label, settings, terms], sort_keys=True)
        stem = re.sub(r"[^\w.=-]+", "-", f"{Path(reference).name}-{agent.label}")[:80]
        stem += f"-{hashlib.sha256(decisive.encode()).hexdigest()[:10]}"
        for seed in experiment.seeds:
            folder = f"{stem}-{seed}"
            yield Trial(name, entry, seed, subject, sent, terms, folder, basis, sources.digests)


@contextmanager
def _refusing(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{where}: {_said(error)}") from error


def _checked(problem: Problem, agent: Agent, budget: Budget, seed: int, *, here: bool) -> Plan:
    planned = plan(problem, agent, budget, 1)
    if here or "device" not in planned.agent.settings():
        planned.build(seed).close()
    else:
        with suppress(MemoryError):
            plan(problem, agent.changed(device="cpu"), budget, 1).build(seed).close()
    return planned


def _portable(agent: Agent, planned: Plan) -> dict[str, Any]:
    """Its network loaded, and one thread: trials share the cores, and threads change the rounding."""
    if "threads" not in planned.agent.settings():
        return {}
    return {
        "threads": agent.settings().get("threads", 1),
        "network": planned.loaded.own_code().network,
    }


def _basis(problem: Problem, plan: Plan, sources: Sources, home: Path, named: list[str]) -> Basis:
    in_the_name = {str(file.resolve()) for file, _ in map(file_of, named) if file}
    keys = {file: path_from(home, file) for file in sources.digests if file not in in_the_name}
    model, versions = problem.data, sources.packages | versions_for(problem, plan)
    del versions["python"]
    return Basis(
        plan.agent.settings(),
        asdict(problem.criterion),
        model_digest(export_model(model)) if model else None,
        versions,
        {key: sources.digests[file] for file, key in keys.items()},
        {key for file, key in keys.items() if file in sources.certain},
        home,
    )


def _digest(reference: str) -> str | None:
    file, attribute = file_of(reference)
    return f"{digest(file)}{attribute}" if file else None


def _said(error: BaseException) -> str:
    return str(error) if isinstance(error, SojournError) else f"{type(error).__name__}: {error}"
