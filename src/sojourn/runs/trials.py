"""An experiment's trials: each is checked, given a lasting name, and made fit to travel."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from sojourn.agents.base import Agent
from sojourn.envs.problem import pose
from sojourn.errors import InputError, SojournError, TrainingError
from sojourn.learning import Budget
from sojourn.runs.driver import train
from sojourn.runs.experiment import Experiment
from sojourn.runs.learners import own_network, plan, subject_for
from sojourn.runs.loading import file_of, load
from sojourn.runs.run import CHECKPOINT


class Trial(NamedTuple):
    problem: str
    entry: str
    seed: int
    subject: Any
    """The problem itself if it came from a file, which a worker may lack; else its name."""
    agent: Agent
    terms: dict[str, Any]
    folder: str
    """Named after all that decides the result, so that an edited experiment reuses nothing stale."""

    def run(self) -> dict[str, bytes]:
        """On a worker. Its files travel back as bytes, so no disk need be shared."""
        with TemporaryDirectory() as out, threadpool_limits(1):
            quiet: dict[str, Any] = {"jobs": 1, "progress": False, "figures": False}
            try:
                train(
                    self.subject,
                    self.agent,
                    **self.terms,
                    seed=self.seed,
                    name=self.problem,
                    out=out,
                    **quiet,
                )
            except (Exception, SystemExit) as error:  # whatever the user's environment does
                cause = error.__cause__ if isinstance(error, TrainingError) else error
                raise TrainingError(_said(cause or error)) from None
            kept = (file for file in Path(out).glob("[!.]*.*") if file.name != CHECKPOINT)
            return {file.name: file.read_bytes() for file in kept}


def trials_of(experiment: Experiment) -> Iterator[Trial]:
    """Whatever `train` would refuse is refused now."""
    for name, reference, terms in experiment.problems:
        local = str(experiment.path.parent / reference) if file_of(reference)[0] else None
        loaded = load(local or reference)
        content, sent = (_digest(local), loaded) if local else (reference, reference)
        for entry, agent in experiment.entries:
            try:
                portable = _checked(subject_for(agent, loaded), agent, terms, experiment.seeds[0])
            except Exception as error:
                raise InputError(f"{experiment.path}, {entry} on {name}: {_said(error)}") from error
            settings = agent.settings()
            settings["network"] = _digest(settings.get("network", ""))
            decisive = json.dumps([content, agent.name, settings, terms], sort_keys=True)
            stem = re.sub(r"[^\w.=-]+", "-", f"{Path(reference).name}-{agent.name}")[:80]
            folder = f"{stem}-{hashlib.sha256(decisive.encode()).hexdigest()[:10]}"
            for seed in experiment.seeds:
                yield Trial(name, entry, seed, sent, portable, terms, f"{folder}-{seed}")


def _checked(subject: Any, agent: Agent, terms: dict[str, Any], seed: int) -> Agent:
    """With its network loaded, and one thread: trials share the cores, and threads change the rounding."""
    criterion = {key: value for key, value in terms.items() if key not in ("steps", "episodes")}
    planned = plan(
        pose(subject, seed, **criterion),
        agent,
        Budget.of(terms.get("steps"), terms.get("episodes")),
        1,
    )
    planned.build(seed).close()
    if "threads" not in planned.agent.settings():
        return agent
    return agent.changed(threads=agent.settings().get("threads", 1), network=own_network(agent))


def _digest(reference: str) -> str | None:
    file, attribute = file_of(reference)
    if file is None:
        return None
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() + attribute


def _said(error: BaseException) -> str:
    return str(error) if isinstance(error, SojournError) else f"{type(error).__name__}: {error}"
