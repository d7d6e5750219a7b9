"""`train` and `resume`."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from sojourn.agents.agent import Agent
from sojourn.agents.catalogue import AgentLike, as_agent, given_options
from sojourn.core.blas import one_blas_thread
from sojourn.core.budget import Budget, check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.extras import require
from sojourn.core.parallel import Workers
from sojourn.core.reading import Reading
from sojourn.options.tables import Options
from sojourn.problems.loading import Arguments, Source, as_subject
from sojourn.problems.problem import Problem
from sojourn.report.run_folder import draw_run
from sojourn.training.agent_again import agent_of
from sojourn.training.driver import go_on, needs_more, start
from sojourn.training.evaluations import checked_interval
from sojourn.training.inheritance import OptionsSource, inheritance
from sojourn.training.new_run import refuse_unless_free
from sojourn.training.problem_again import check_sources, problem_of
from sojourn.training.progress import Callback
from sojourn.training.request import Named, Request, Sitting
from sojourn.training.run import Run
from sojourn.usercode.sources import watching


def train(
    problem: Source,
    agent: AgentLike,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    options_from: OptionsSource | None = None,
    eval_every: int | None = None,
    callback: Callback | None = None,
    device: str | None = None,
    jobs: Workers = None,
    name: str | None = None,
    progress: bool = True,
    figures: bool = True,
    tensorboard: bool = False,
) -> Run:
    """Train an agent, and write a run folder.

    Args:
        problem: A name that `load` takes, a model, a DataFrame, a map, a Gymnasium environment, or a
            function that makes one.
        agent: A built-in name, an agent such as `PPO(clip=0.1)`, your own, or `file.py:name`.
        steps: The most environment steps, exploration and discarded candidates included.
        episodes: The most episodes. With neither limit, the agent chooses.
        seed: Seeds all randomness, and draws a map's goal.
        out: A new folder. By default it is one under `runs/`.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        arguments: Keywords for `gymnasium.make`, or for the function that makes the problem.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
        options_from: A run, subgoals, the folder of either, or a list of options or its `file.py:name`.
        eval_every: Score the policy after each so many steps, and keep the best.
        callback: Called with a `Progress` at each pause: after every evaluation, and a few times a second.
        device: `auto`, `cpu` or `cuda`, for a network.
        jobs: A number of cores, or an executor, for OC-SQO's candidates. It never changes the result.
        name: What the run calls the problem.
        progress: Whether to show a progress bar on a terminal.
        figures: Whether to draw the figures.
        tensorboard: Whether to write TensorBoard logs as it goes.
    """
    chosen, seed = as_agent(agent).on_device(device), check_seed(seed)
    budget, eval_every = Budget.of(steps, episodes), checked_interval(eval_every)
    if out:
        refuse_unless_free(Path(out))
    if tensorboard:
        require("tensorboard", "TensorBoard")
    if options_from is not None:
        chosen = given_options(chosen, inheritance(options_from))
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal)
    with one_blas_thread():
        with watching(problem) as sources:
            subject = as_subject(problem, reading, arguments)
            named = Named.of(problem, name, reading, arguments, sources)
            request = Request(subject, named, terms, chosen, budget, seed, eval_every)
            posed = request.problem()
        sitting = Sitting(jobs, progress, callback, draw_run if figures else None)
        return start(request, posed, Path(out) if out else None, sitting, tensorboard=tensorboard)


def resume(
    run: Run | str | PathLike[str],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    callback: Callback | None = None,
    problem: "Source | None" = None,
    agent: AgentLike | None = None,
    network: Callable[..., object] | str | None = None,
    options_from: Options | None = None,
    device: str | None = None,
    jobs: Workers = None,
    progress: bool = True,
) -> Run:
    """Go on from a run's last checkpoint, in its own folder, to the end of its budget or of a larger one.

    A run stores no code. So where its problem, agent or network was a Python object, pass the Run that
    `train` returned, or pass the object again. Name a file again to go on although it has changed.

    Args:
        run: A run, or its folder.
        steps: A new total, counted from the run's start. Schedules are stretched to it.
        episodes: Likewise. Either one takes the place of the whole budget.
        callback: As for `train`.
        problem: The run's problem.
        agent: Your own agent. Its settings are taken from the run.
        network: Your own network.
        options_from: Your own options, if they are functions and the agent a network.
        device: `auto`, `cpu` or `cuda`, for a network.
        jobs: A number of cores, or an executor, for OC-SQO's candidates.
        progress: Whether to show a progress bar on a terminal.
    """
    run = run if isinstance(run, Run) else Run.open(run)
    run.refresh()
    budget = Budget.of(steps, episodes)
    if not needs_more(run, budget):
        return run if agent is None else Run.open(run.path, agent)
    with one_blas_thread():
        chosen = _agent_again(run, agent, network, options_from).on_device(device)
        posed = _problem_again(run, problem, chosen)
        go_on(run, chosen, posed, budget, Sitting(jobs, progress, callback, draw_run))
    return run


def _agent_again(
    run: Run, given: AgentLike | None, network: object, options: Options | None
) -> Agent:
    if given is None and run.agent:
        agent = run.agent
    else:
        if given is None:
            check_sources(run, "agent", run.manifest.agent_reference)
        agent = agent_of(run, given, options)
    if network is not None:
        return agent.changed(network=network)
    if agent.network_reference:
        check_sources(run, "network", agent.network_reference)
    return agent


def _problem_again(run: Run, given: "Source | None", agent: Agent) -> Problem:
    if given is None and run.problem:
        return run.problem
    if given is None:
        check_sources(run, "problem", run.manifest.reference)
    with watching(run.manifest.reference if given is None else given):
        return problem_of(run, given, lists_states=agent.lists_states)
