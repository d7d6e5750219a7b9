"""`train` and `resume`."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from sojourn.cli import flags
from sojourn.cli.printing import print_facts, print_json, print_table, quiet_stdout, text
from sojourn.errors import InputError, Interrupted

if TYPE_CHECKING:
    from sojourn.runs.run import Run


def train(
    problem: flags.Problem,
    agent: Annotated[str, Option(metavar="NAME", help="See `sojourn list`.")],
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
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    seed: flags.Seed = 0,
    device: flags.Device = None,
    jobs: flags.Jobs = None,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Train an agent and write a run folder."""
    from sojourn.agents.catalogue import agent_named

    given = dict(map(_setting, settings or []))
    if options not in (None, "auto" if agent == "oc-sqo" else None):
        given["max_options" if agent == "oc-sqo" else "options"] = options
    chosen = agent_named(agent, given)

    from sojourn.runs import driver

    asked = flags.criterion(discount_rate, discount_factor, terminal)
    budget: dict[str, Any] = {"steps": steps, "episodes": episodes}
    _deliver(
        lambda: driver.train(
            problem, chosen, **budget, **asked, seed=seed, out=out, device=device, jobs=jobs
        ),
        json,
    )


def resume(
    run: Annotated[Path, Argument(help="A run folder.", show_default=False)],
    problem: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="For a run that was given a Python object.")
    ] = None,
    device: flags.Device = None,
    jobs: flags.Jobs = None,
    json: flags.Json = False,
) -> None:
    """Go on with a run from its last checkpoint."""
    from sojourn.runs import driver

    _deliver(lambda: driver.resume(run, problem=problem, device=device, jobs=jobs), json)


def _setting(pair: str) -> tuple[str, Any]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {pair!r}.")
    return name.strip().replace("-", "_"), value.strip()


def _deliver(work: Callable[[], "Run"], json: bool) -> None:
    try:
        with quiet_stdout():
            run = work()
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise Exit(130) from None
    if json:
        print_json(run.result)
        return
    print_facts(_facts(run))
    if candidates := run.result.get("candidates"):
        rows = [
            [
                each["options"],
                text(each["score"], 4),
                f"{each['steps']:,}",
                "chosen" * (each["options"] == run.result["options"]),
            ]
            for each in candidates
        ]
        print_table(["options", "score in training", "steps", ""], rows, numeric_from=0)


def _facts(run: "Run") -> Iterator[tuple[str, str]]:
    result, manifest = run.result, run.manifest

    def beside_the_best(key: str, digits: int) -> str:
        value, best = result[key], result.get(f"optimal_{key}")
        if value is None:
            return "none: the policy does not always reach an end"
        if best is None:
            return text(value, digits)
        gap = f", gap {abs(value / best - 1):.3%}" if best else ""
        return f"{text(value, digits)}  (optimum {text(best, digits)}{gap})"

    goal = f", goal {manifest.goal[0]},{manifest.goal[1]}" if manifest.goal else ""
    yield "Problem", manifest.problem + goal
    yield "Criterion", f"{manifest.objective}, {manifest.criterion}"
    yield "Agent", f"{manifest.agent}, {result['steps']:,} steps in {result['seconds']:.1f} s"
    if "score_error" in result:
        error, count = result["score_error"], result["evaluation_episodes"]
        yield (
            "Score",
            f"{result['score']:.5g} ± {error:.2g} (standard error, {count} fresh episodes)",
        )
    elif not manifest.map:
        yield "Score", beside_the_best("score", 9)
    if "episode_length" in result:
        yield "Episode length", beside_the_best("episode_length", 5)
    if "error_bound" in result:
        yield "Error bound", f"{result['error_bound']:.3g} on αV, from the last iteration's errors"
    if "options" in result:
        usage = ", ".join(f"{share:.0%}" for share in result["option_usage"])
        length = (
            f"{result['option_length']:.1f} steps each; " if result.get("option_length") else ""
        )
        yield "Options", f"{result['options']} ({length}used {usage})"
    yield "Saved", str(run.path)
