"""An exact answer, as it is printed and saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sojourn.core.criterion import Criterion, CriterionName, Objective
from sojourn.core.labels import counted
from sojourn.core.units import per
from sojourn.results.limits import facts_of_limits, limits_table
from sojourn.results.origin import Origin
from sojourn.results.record import Json, JsonAction, criterion_fact, optional, worth
from sojourn.results.summary import Summary, Table, action_text, state_heading, text

_MOST_ACTIONS_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class SolutionRecord(Origin):
    """By the labels of the states. None stands for infinity."""

    criterion: CriterionName
    discount_rate: float
    objective: Objective
    gain: float | None
    gains: dict[str, float] | None
    values: dict[str, float | None]
    policy: dict[str, JsonAction]
    error_bound: float
    notes: list[str]
    method: str | None = None
    iterations: int | None = None
    score: float | None
    start: str
    time_shares: dict[str, float] | None = optional()
    measures: dict[str, float | None] | None = optional()
    by_action: dict[str, float] | None = optional()
    limits: list[Json] | None = optional()
    """Each has the keys `limit`, `value` and `price`."""
    unmixed: Json | None = optional()
    lottery: list[Json] | None = optional()
    """Those of `unmixed` are `score`, `measures` and `policy`. These also have `probability`."""
    state_parts: list[str] | None = optional()
    """The names of a state's parts, if it is a named tuple."""
    optimal_score: float | None = optional()
    loss: float | None = optional()

    def to_dict(self) -> Json:
        saved = super().to_dict()
        if self.limits:
            return saved | {"unmixed": self.unmixed}
        if self.settings is None:  # it is the best policy itself
            return saved
        return saved | {"optimal_score": self.optimal_score, "loss": self.loss}

    def summary(self, most_rows: int) -> Summary:
        criterion = Criterion(self.criterion, self.discount_rate)
        facts = [
            ("Problem", f"{self.title}, {counted(len(self.values), 'state')}"),
            criterion_fact(criterion, self.objective, self.time_unit),
            ("Error bound", f"{self.error_bound:.1e}"),
        ]
        if self.method and self.iterations and self.settings is None:
            facts.append(("Method", f"{self.method}; {counted(self.iterations, 'iteration')}"))
        if self.limits:
            facts += facts_of_limits(self.policy, self.unmixed, self.lottery)
        facts += [("Note", note) for note in self.notes]
        tables = [*self._breakdown(criterion), self._table(most_rows)]
        return Summary(self.problem, self._answer(criterion), facts, tables)

    def _breakdown(self, criterion: Criterion) -> Iterator[Table]:
        counted_as = per(self.time_unit) if self.criterion == "average" else criterion.name
        if self.limits:
            yield limits_table(self.limits, self.objective)
        if self.measures:
            rows = [[name, text(each) or "no total"] for name, each in self.measures.items()]
            yield Table("The measures", ["measure", counted_as], rows, 1)
        if self.by_action and 1 < len(self.by_action) <= _MOST_ACTIONS_SHOWN:
            parts = sorted(self.by_action.items(), key=lambda part: -abs(part[1]))
            rows = [[action, text(amount)] for action, amount in parts]
            yield Table(f"The {self.objective} by action", ["action", counted_as], rows, 1)

    def _answer(self, criterion: Criterion) -> str:
        whose = "The best policy" if self.settings is None else "This policy"
        if self.limits:
            whose = "The best policy within the limits"
        if self.options:
            whose = "The best policy over the options"
        answer = f"{whose} has {worth(self.score, criterion, self.objective, self.time_unit)}"
        if self.gain is None:
            answer += f" from {self.start}"
            if self.criterion == "average":
                answer += "; that depends on the start"
        if self.loss is not None:
            best = self.optimal_score
            share = f" ({self.loss / abs(best):.2%})" if best else ""
            answer += (
                f". Against the optimum of {text(best, 9)} it loses {text(self.loss, 6)}{share}"
            )
        return answer + "."

    def _table(self, most_rows: int) -> Table:
        states = list(islice(self.values, most_rows))
        actions = (self.policy.get(state, "(ends)") for state in states)
        columns = {
            state_heading(self.state_parts): states,
            "action": list(map(action_text, actions)),
        }
        if self.gains and self.gain is None:
            columns["gain"] = [text(self.gains[state]) for state in states]
        name = "relative value" if self.criterion == "average" else "value"
        columns[name] = [text(self.values[state]) or "infinite" for state in states]
        if self.time_shares:
            columns["share of time"] = [f"{self.time_shares[state]:.1%}" for state in states]
        rows = list(zip(*columns.values(), strict=True))
        return Table("The policy", list(columns), rows, 2, len(self.values) - len(rows))
