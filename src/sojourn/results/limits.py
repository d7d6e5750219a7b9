"""What an answer within limits says of them."""

from collections.abc import Iterator, Mapping

from sojourn.core.criterion import Objective
from sojourn.results.record import Json, JsonAction
from sojourn.results.summary import Fact, Table, action_text, text

_MOST_STATES = 5


def limits_table(limits: list[Json], objective: Objective) -> Table:
    rows = [[each["limit"], text(each["value"]), text(each["price"], 5)] for each in limits]
    better = "less cost" if objective == "cost" else "more reward"
    return Table("The limits", ["limit", "value", f"price: {better} per unit of slack"], rows, 1)


def facts_of_limits(
    policy: dict[str, JsonAction], unmixed: Json | None, lottery: list[Json] | None
) -> Iterator[Fact]:
    drawn = {state: action for state, action in policy.items() if isinstance(action, dict)}
    if not drawn:
        return
    if lottery:
        yield (
            "Draws",
            "Once, at the start, and not at each visit: no repeated draw found does as well",
        )
        for each in lottery:
            chance = f"{100 * each['probability']:.4g}%"
            yield (
                f"With chance {chance}",
                _by_state({state: each["policy"][state] for state in drawn}),
            )
    else:
        yield "Draws", f"At each visit. {_by_state(drawn)}"
    if unmixed is None:
        yield "Without draws", "No policy was found that meets the limits"
        return
    changes = {state: each for state, each in unmixed["policy"].items() if each != policy[state]}
    yield (
        "Without draws",
        f"The best found scores {text(unmixed['score'], 9)}. {_by_state(changes)}",
    )


def _by_state(actions: Mapping[str, JsonAction]) -> str:
    parts = [f"{state}: {action_text(action)}" for state, action in actions.items()]
    if len(parts) > _MOST_STATES:
        parts[_MOST_STATES:] = [f"and {len(parts) - _MOST_STATES:,} more states"]
    return "In " + "; ".join(parts)
