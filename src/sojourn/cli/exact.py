"""`solve` and `evaluate`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, print_facts, print_json, print_table, quiet_stdout

if TYPE_CHECKING:
    from sojourn.exact.solution import Solution

Tolerance = Annotated[float, Option(help="The largest error to accept, relative to the answer.")]


def solve(
    problem: flags.Problem,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    tolerance: Tolerance = 1e-8,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the best policy of a model, exactly."""
    from sojourn.exact import api
    from sojourn.runs.solving import model_named

    _check(out)
    with quiet_stdout():
        model, asked, about = model_named(
            problem, seed, flags.criterion(discount_rate, discount_factor, terminal)
        )
        solution = api.solve(model, **asked, tolerance=tolerance)
    _deliver(solution, about, [], out, json)


def evaluate(
    problem: flags.Problem,
    policy: Annotated[Path, Option(metavar="FILE", help="A table with state and action columns.")],
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    tolerance: Tolerance = 1e-8,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Price a policy exactly, beside the best one."""
    from sojourn.exact import api
    from sojourn.runs.solving import model_named

    _check(out)
    with quiet_stdout():
        model, asked, about = model_named(
            problem, seed, flags.criterion(discount_rate, discount_factor, terminal)
        )
        solution = api.evaluate(model, policy, **asked, tolerance=tolerance)
        best = api.solve(model, **asked, tolerance=tolerance)
    loss = model.sign * (solution.score - best.score)
    loss = loss if loss > solution.error_bound + best.error_bound else 0.0
    share = f" ({loss / abs(best.score):.2%} of the best)" if best.score else ""
    facts = [("Best policy", f"{best.score:.9g}"), ("Loss", f"{loss:.6g}{share}")]
    _deliver(solution, about | {"optimal_score": best.score, "loss": loss}, facts, out, json)


def _check(out: Path | None) -> None:
    if out:
        from sojourn.storage import refuse_if_used

        refuse_if_used(out)


def _deliver(
    solution: "Solution",
    extra: dict[str, Any],
    facts: list[tuple[str, str]],
    out: Path | None,
    json: bool,
) -> None:
    from sojourn.runs.solving import save_solution

    answer: dict[str, Any] = extra | solution.to_dict() | {"score": solution.score}
    if out:
        save_solution(solution, answer, out)
    if json:
        print_json(answer)
        return
    print_facts(
        [
            ("Problem", f"{answer['problem']}, {len(answer['values']):,} states"),
            ("Criterion", f"{solution.objective}, {solution.criterion}"),
            _headline(solution),
            *facts,
            ("Error bound", f"{solution.error_bound:.1e}"),
            *(("Note", note) for note in solution.notes),
            *([("Saved", str(out))] if out else []),
        ]
    )
    _print_policy(solution, answer, out)


def _headline(solution: "Solution") -> tuple[str, str]:
    from sojourn.labels import label

    if solution.gain is not None:
        return "Gain", f"{solution.gain:.9g}"
    start = solution.model.start
    where = (
        label(solution.model.states[start[0]])
        if len(start) == 1
        else "the start states, on average"
    )
    if solution.criterion.name == "average":
        return "Gain", f"{solution.score:.9g} from {where}; it depends on the start"
    return "Value", f"{solution.score:.9g} from {where}"


def _print_policy(solution: "Solution", answer: dict[str, Any], out: Path | None) -> None:
    average = solution.criterion.name == "average"
    columns = {"action": answer["policy"]}
    if average and solution.gain is None:
        columns["gain"] = answer["gains"]
    columns["relative value" if average else "value"] = answer["values"]
    states = list(islice(answer["values"], MOST_ROWS))
    if len(answer["values"]) <= 10_000:
        shares = solution.time_shares
        columns["share of time"] = {
            state: f"{share:.1%}" for state, share in zip(states, shares, strict=False)
        }
    rows = [
        [state, *(column.get(state, "(ends)") for column in columns.values())] for state in states
    ]
    print_table(["state", *columns], rows, numeric_from=2)
    if hidden := len(answer["values"]) - len(states):
        print(
            f"{hidden:,} more states: "
            + (f"see {out / 'policy.csv'}" if out else "save them all with --out.")
        )
