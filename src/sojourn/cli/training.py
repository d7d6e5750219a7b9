"""`train`, `resume` and `subgoals`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, quiet_stdout
from sojourn.core.errors import InputError
from sojourn.report import words

if TYPE_CHECKING:
    from sojourn.training.run import Run


def train(
    problem: flags.Problem,
    agent: Annotated[str | None, Option(metavar="NAME", help="See `sojourn list`.")] = None,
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
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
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

    agent = agent or ("option-critic" if options_from else None)
    if agent is None:
        raise InputError("Choose an agent with --agent. `sojourn list` shows them.")
    given = dict(map(_setting, settings or []))
    if options not in (None, "auto" if agent == "oc-sqo" else None):
        given["max_options" if agent == "oc-sqo" else "options"] = options
    chosen = as_agent(agent, given)

    from sojourn.training import driver

    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading) | asdict(reading)
    asked |= {"steps": steps, "episodes": episodes, "seed": seed, "out": out, "device": device}
    asked |= {"options_from": options_from, "tensorboard": tensorboard}
    _deliver(
        lambda workers: driver.train(problem, chosen, **asked, jobs=workers), jobs, cluster, json
    )


def resume(
    run: Annotated[Path, Argument(help="A run folder.", show_default=False)],
    problem: flags.ProblemAgain = None,
    network: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="For a run with your own network.")
    ] = None,
    device: flags.Device = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    json: flags.Json = False,
) -> None:
    """Go on with a run from its last checkpoint."""
    from sojourn.training import driver

    _deliver(
        lambda workers: driver.resume(
            run, problem=problem, network=network, device=device, jobs=workers
        ),
        jobs,
        cluster,
        json,
    )


def _setting(pair: str) -> tuple[str, Any]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {pair!r}.")
    return name.strip().replace("-", "_"), value.strip()


def _deliver(
    work: Callable[[Any], "Run"], jobs: int | None, cluster: str | None, json: bool
) -> None:
    from sojourn.core.parallel import workers_of

    with quiet_stdout(), workers_of(jobs, cluster) as workers:
        run = work(workers)
    summary = words.run_summary(run.manifest.model_dump(), run.result, MOST_ROWS)
    deliver(run.result, summary, run.path, as_json=json)


def subgoals(
    problem: flags.Problem,
    steps: Annotated[int | None, Option(help="The most steps to explore for.")] = None,
    terminal: flags.Terminal = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the regions and bottlenecks of a problem by exploring it. With --out, draw them."""
    from sojourn.api import subgoals as discovery

    reading = asdict(flags.reading(encoding, column, time_unit))
    with quiet_stdout():
        found = discovery.subgoals(
            problem, seed=seed, steps=steps, terminal=terminal or None, out=out, **reading
        )
    answer = {"problem": problem} | found.to_dict()
    deliver(answer, words.subgoals_summary(answer), out, as_json=json)
