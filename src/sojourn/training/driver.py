"""The one training loop: it owns progress, checkpoints, scoring and files."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from sojourn.agents.agent import Agent
from sojourn.agents.catalogue import as_agent
from sojourn.agents.learner import Learner
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terms
from sojourn.core.errors import Interrupted, TrainingError
from sojourn.core.extras import require
from sojourn.core.parallel import Workers
from sojourn.core.progress_bar import progress_bar
from sojourn.core.reading import Reading
from sojourn.core.storage import Checkpoint, locked, read_checkpoint, sweep, write_checkpoint
from sojourn.environments.task import EpisodeEnded
from sojourn.options.inherited import Inherited
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import as_subject, listed
from sojourn.problems.problem import Problem
from sojourn.problems.score import Score
from sojourn.training import board
from sojourn.training.final_files import finish
from sojourn.training.folder import (
    IN_USE,
    check_sources,
    manifest_of,
    new_run,
    problem_of,
    refuse_unless_free,
)
from sojourn.training.inheritance import inheritance
from sojourn.training.metrics import MetricsFile
from sojourn.training.plan import plan
from sojourn.training.run import CHECKPOINT, INHERITED, METRICS, Run
from sojourn.usercode.sources import watching

CHECKPOINT_SECONDS = 2.0
_SAVING_SHARE = 0.02
_PAUSE_SECONDS = 0.25


@one_blas_thread()
def train(
    problem: Any,
    agent: Agent | str,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    options_from: Any = None,
    device: str | None = None,
    jobs: Workers = None,
    name: str | None = None,
    progress: bool = True,
    figures: bool = True,
    tensorboard: bool = False,
) -> Run:
    """Train an agent, and write a run folder: `out`, or a new one under `runs/`.

    The problem is anything that `load` takes, a model, a map, a Gymnasium environment, or a function
    that returns one. `steps` counts every environment step, those of exploration and of discarded
    candidates included. `options_from` is a run, subgoals, the folder of either, or a list of options.
    `jobs` is a number of cores or an executor for the candidates, and never changes the result.
    `name` is what the run calls the problem. `encoding`, `column` and `time_unit` are as for `solve`.
    """
    agent = as_agent(agent).on_device(device)
    seed = check_seed(seed)
    budget, folder = Budget.of(steps, episodes), Path(out) if out else None
    if folder:
        refuse_unless_free(folder)
    if tensorboard:
        require("tensorboard", "TensorBoard")
    reading = Reading(encoding, column, time_unit)
    with watching(problem) as behind_problem:
        subject = as_subject(problem, reading)
        terms = discount_rate, discount_factor, terminal
        posing = partial(posed_for, agent, subject, reading, seed, *terms)
        posed = posing()
    if options_from is not None:
        agent = agent.with_options(inheritance(options_from))
    again = False
    while True:
        planned = plan(posed, agent, budget, jobs)
        best = posed.best_score()  # first, since this refuses a model that has no answer
        sources = {"problem": behind_problem.digests, "network": planned.network_sources.digests}
        manifest = manifest_of(problem, posed, planned, seed, name, reading, sources)
        manifest.average_by_default = posed.criterion.name == "average" and discount_rate is None
        with (
            closing(planned.build(seed)) as learner,
            new_run(folder, manifest, posed, planned, again=again) as run,
        ):
            if tensorboard:
                (run.path / board.FOLDER).mkdir()
            run = replace(run, network=planned.loaded.own_code().network)
            with suppress(EpisodeEnded):  # then all so far was learnt under the wrong criterion
                return _drive(run, posed, learner, best, progress, figures)
        folder, posed, again = run.path, posing(ends=True), True


@one_blas_thread()
def resume(
    run: Run | str | PathLike[str],
    *,
    problem: Any = None,
    network: Any = None,
    device: str | None = None,
    jobs: Workers = None,
    progress: bool = True,
) -> Run:
    """Go on from a run's last checkpoint to the end of its budget.

    `problem` and `network` are needed only if they were Python objects that are more than data, or
    to go on although their files have changed.
    """
    run = run if isinstance(run, Run) else Run.open(run)
    if run.finished:
        return run
    manifest = run.manifest
    if problem is None:
        check_sources(run, "problem")
    if network is None:
        check_sources(run, "network")
    with watching(manifest.reference if problem is None else problem):
        posed = problem_of(run, problem)
    agent = as_agent(manifest.agent, manifest.settings).on_device(device)
    agent = agent if network is None else agent.changed(network=network)
    if (run.path / INHERITED).exists():
        agent = agent.with_options(Inherited.restore(read_checkpoint(run.path / INHERITED)))
    planned = plan(posed, agent, manifest.budget, jobs)
    run = replace(run, network=planned.loaded.own_code().network)
    with locked(run.path, IN_USE), closing(planned.build(manifest.seed)) as learner:
        sweep(run.path)
        return _drive(run, posed, learner, posed.best_score(), progress)


def posed_for(
    agent: Agent,
    subject: Any,
    reading: Reading,
    seed: int,
    discount_rate: float | str | None,
    discount_factor: float | None,
    terminal: Any,
    *,
    ends: bool = False,
) -> Problem:
    terms = Terms(discount_rate, discount_factor, terminal)
    return as_problem(
        listed(subject) if agent.lists_states else subject,
        seed,
        terms,
        reading.time_unit,
        episodic=ends or None,
    )


def _drive(
    run: Run,
    problem: Problem,
    learner: Learner,
    best: Score,
    progress: bool,
    figures: bool = True,
) -> Run:
    again = f"To go on from the last checkpoint: sojourn resume {run.path}"
    try:
        seconds = _learn(run, learner, progress)
        finish(run, problem, learner, best, seconds, figures=figures)
    except KeyboardInterrupt:
        raise Interrupted(f"Stopped at step {learner.steps:,}. {again}") from None
    except (TrainingError, OSError) as error:
        raise TrainingError(
            f"Stopped at step {learner.steps:,}: {str(error).rstrip('.')}. {again}"
        ) from error
    return run


def _learn(run: Run, learner: Learner, show: bool) -> float:
    """Train to the end of the budget, and return the seconds spent over all sittings."""
    path = run.path / CHECKPOINT
    saved: Checkpoint = (
        read_checkpoint(path) if path.exists() else {"metrics_length": 0, "seconds": 0.0}
    )
    if "learner" in saved:
        learner.restore(saved.pop("learner"))
    metrics = MetricsFile(run.path / METRICS, saved["metrics_length"])
    began = time.monotonic() - saved["seconds"]
    due, stride = time.monotonic() + CHECKPOINT_SECONDS, 64

    events = run.path / board.FOLDER
    logs = closing(board.Board(events)) if events.is_dir() else nullcontext()
    with progress_bar(show, "steps") as bar, _polite_interrupts() as interrupted, logs as live:
        task = bar.add_task(f"{run.manifest.agent} on {run.manifest.problem}", total=1, count=0)
        while learner.progress < 1:
            before = time.monotonic()
            metrics.append(rows := learner.advance(stride))
            if live:
                live.add(rows, points=10)
            now = time.monotonic()
            stride = (
                min(2 * stride, 2**24) if now - before < _PAUSE_SECONDS else max(stride // 2, 1)
            )
            bar.update(task, completed=learner.progress, count=learner.steps)
            stopping = interrupted.is_set()
            if now >= due or stopping or learner.progress == 1:
                state = {"metrics_length": metrics.sync(), "seconds": now - began}
                write_checkpoint(path, state | {"learner": learner.export()})
                due = time.monotonic() + max(
                    CHECKPOINT_SECONDS, (time.monotonic() - now) / _SAVING_SHARE
                )
            if stopping:
                raise KeyboardInterrupt
    return time.monotonic() - began


@contextmanager
def _polite_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the learner stops between steps. A second stops now."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    on_main = threading.current_thread() is threading.main_thread()
    previous = {
        each: signal.signal(each, note) for each in (signal.SIGINT, signal.SIGTERM) if on_main
    }
    try:
        yield interrupted
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
