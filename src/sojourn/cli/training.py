"""`train`, `resume` and `subgoals`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sojourn
from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, quiet_stdout
from sojourn.core.errors import InputError
from sojourn.core.labels import literal


def train(
    problem: flags.Problem,
    agent: Annotated[
        str | None,
        Option(metavar="NAME", help="One from `sojourn list`, or your own as file.py:name."),
    ] = None,
    steps: Annotated[int | None, Option(help="Every environment step counts.")] = None,
    episodes: Annotated[
        int | None, Option(help="For oc-sqo, those of the chosen candidate.")
    ] = None,
    options: Annotated[
        str | None, Option(metavar="N", help="How many options; for oc-sqo, the most.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="NAME=VALUE", help="A setting; see `sojourn list AGENT`. Repeatable."
        ),
    ] = None,
    options_from: flags.OptionsFrom = None,
    eval_every: Annotated[
        int | None, Option(metavar="STEPS", help="Score the policy this often, and keep the best.")
    ] = None,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    seed: flags.Seed = 0,
    device: flags.Device = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Also write TensorBoard logs.")
    ] = False,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Train an agent and write a run folder."""
    from sojourn.agents.catalogue import as_agent
    from sojourn.core.parallel import workers_of

    agent = agent or ("option-critic" if options_from else None)
    if agent is None:
        raise InputError("Choose an agent with --agent. `sojourn list` shows them.")
    given = {name: _setting(text) for name, text in flags.pairs("--set", settings).items()}
    if options not in (None, "auto" if agent == "oc-sqo" else None):
        given["max_options" if agent == "oc-sqo" else "options"] = options
    reading = flags.reading(encoding, column, time_unit)
    with quiet_stdout(), workers_of(jobs, cluster) as workers:
        run = sojourn.train(
            problem,
            as_agent(agent, given),
            steps=steps,
            episodes=episodes,
            seed=seed,
            out=out,
            discount_rate=discount_rate,
            discount_factor=discount_factor,
            terminal=terminal or None,
            arguments=flags.arguments(arguments),
            options_from=options_from,
            eval_every=eval_every,
            device=device,
            jobs=workers,
            tensorboard=tensorboard,
            **asdict(reading),
        )
    _deliver(run, json)


def resume(
    run: Annotated[Path, Argument(help="A run folder.", show_default=False)],
    steps: Annotated[int | None, Option(help="A new total, counted from the run's start.")] = None,
    episodes: Annotated[int | None, Option(help="Likewise, in episodes.")] = None,
    problem: flags.ProblemAgain = None,
    agent: flags.AgentAgain = None,
    network: flags.NetworkAgain = None,
    device: flags.Device = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    json: flags.Json = False,
) -> None:
    """Go on with a run from its last checkpoint, or extend it."""
    from sojourn.core.parallel import workers_of

    with quiet_stdout(), workers_of(jobs, cluster) as workers:
        resumed = sojourn.resume(
            run,
            steps=steps,
            episodes=episodes,
            problem=problem,
            agent=agent,
            network=network,
            device=device,
            jobs=workers,
        )
    _deliver(resumed, json)


def _setting(text: str) -> object:
    """The agent's class reads a number or a word from its text, but not a list, a dict or None."""
    if text.lower() in ("none", "null"):
        return None
    return literal(text) if text.startswith(("[", "(", "{")) else text


def _deliver(run: "sojourn.Run", json: bool) -> None:
    deliver(run.result, run.record.summary(run.manifest, MOST_ROWS), run.path, as_json=json)


def subgoals(
    problem: flags.Problem,
    steps: Annotated[int | None, Option(help="The most steps to explore for.")] = None,
    terminal: flags.Terminal = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the regions and bottlenecks of a problem by exploring it. With --out, draw them."""
    reading = asdict(flags.reading(encoding, column, time_unit))
    with quiet_stdout():
        found = sojourn.subgoals(
            problem,
            seed=seed,
            steps=steps,
            terminal=terminal or None,
            arguments=flags.arguments(arguments),
            out=out,
            **reading,
        )
    deliver(found.to_dict(), found.summary(), out, as_json=json)
