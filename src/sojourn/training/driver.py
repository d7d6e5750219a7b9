"""Starting a run, and going on with one."""

from contextlib import closing
from pathlib import Path

from sojourn.agents.agent import Agent
from sojourn.core.activity import displayed
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError, Interrupted, TrainingError
from sojourn.core.formats import REPORT, RUN, is_report, write_versioned
from sojourn.core.storage import locked, remove, sweep
from sojourn.environments.task import EpisodeEnded
from sojourn.problems.problem import Problem
from sojourn.problems.score import Score
from sojourn.results.manifest import Manifest
from sojourn.training import folder as files
from sojourn.training.loop import Loop
from sojourn.training.new_run import limit, manifest_of, new_run
from sojourn.training.outcome import finish
from sojourn.training.plan import plan
from sojourn.training.request import Request, Sitting
from sojourn.training.run import Run


def start(
    request: Request,
    problem: Problem,
    out: Path | None,
    sitting: Sitting,
    *,
    tensorboard: bool = False,
) -> Run:
    again = False
    while True:
        if request.eval_every:
            problem.separate_envs()
        planned = plan(problem, request.agent, request.budget, sitting.workers)
        optimum = problem.best_score()  # first, since this refuses a model that has no answer
        manifest = manifest_of(request, planned)
        with (
            closing(planned.build(request.seed)) as learner,
            new_run(out, manifest, planned, again=again) as path,
        ):
            if tensorboard:
                (path / files.TENSORBOARD).mkdir()
            run = Run(path, manifest, planned.loaded, problem)
            try:
                _drive(Loop(run, planned, learner, sitting), optimum)
            except EpisodeEnded:  # then all so far was learnt under the wrong criterion
                if isinstance(request.subject, Problem):
                    raise
            else:
                return run
        out, problem, again = path, request.problem(episodic=True), True


def go_on(run: Run, agent: Agent, problem: Problem, budget: Budget, sitting: Sitting) -> None:
    """From the last checkpoint. A `budget` that is not open takes the place of the run's."""
    manifest = run.manifest
    if not budget.is_open:
        before, agent = agent.settings(), agent.extended(budget)
        changes = {
            key: value for key, value in agent.settings().items() if before.get(key) != value
        }
        limits = {"steps": limit(budget.steps), "episodes": limit(budget.episodes)}
        manifest = manifest.model_copy(update=limits | {"settings": manifest.settings | changes})
    if manifest.eval_every:
        problem.separate_envs()
    planned = plan(problem, agent, manifest.budget, sitting.workers)
    with locked(run.path, files.IN_USE), closing(planned.build(manifest.seed)) as learner:
        sweep(run.path)
        loop = Loop(run, planned, learner, sitting)  # may refuse, so nothing is changed before it
        if not budget.is_open:
            _reopen(run.path, manifest)
        run.refresh()
        run.agent, run.problem = planned.loaded, problem
        _drive(loop, problem.best_score())


def needs_more(run: Run, budget: Budget) -> bool:
    """Whether there is anything to train. Refuses a budget that the run has already passed."""
    manifest = run.manifest
    if budget.is_open or (
        budget == manifest.budget and not (run.finished and run.record.stopped_early)
    ):
        return not run.finished
    if run.finished and not (run.path / files.CHECKPOINT).exists():
        raise InputError(
            f"{run.path} has no checkpoint to go on from. A comparison's trials keep none, so give "
            "the experiment more steps instead."
        )
    metrics = run.metrics if (run.path / files.METRICS).exists() else {}
    steps = run.record.steps if run.finished else max(metrics.get("step", ()), default=0)
    episodes = max(metrics.get("episode", ()), default=0)
    for name, done, total in (
        ("steps", steps, budget.steps),
        ("episodes", episodes, budget.episodes),
    ):
        if total <= done:
            raise InputError(
                f"{name} is the run's new total, and it has already taken {done:,.0f}. For "
                f"{total:,} more, give {done + total:.0f}."
            )
    return True


def _reopen(path: Path, manifest: Manifest) -> None:
    """The result goes first, so that a kill in between leaves a run that `resume` finishes again."""
    for name in (files.RESULT, files.GIF, files.TRACE):
        remove(path / name)
    if is_report(path / REPORT):
        remove(path / REPORT)
    write_versioned(path / RUN, manifest.model_dump(mode="json"))


def _drive(loop: Loop, optimum: Score) -> None:
    again = f"To go on from the last checkpoint: sojourn resume {loop.run.path}"
    try:
        loop.learn()
        problem = loop.plan.problem
        with displayed(loop.sitting.shows_progress):
            finish(loop, problem.best_score() if problem.changes_after else optimum)
    except KeyboardInterrupt:
        raise Interrupted(f"Stopped at step {loop.learner.steps:,}. {again}") from None
    except (TrainingError, OSError) as error:
        raise TrainingError(
            f"Stopped at step {loop.learner.steps:,}: {str(error).rstrip('.')}. {again}"
        ) from error
