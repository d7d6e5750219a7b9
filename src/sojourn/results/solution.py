"""An exact answer, as it is printed and saved."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

from sojourn.core.criterion import Criterion, CriterionName, Objective
from sojourn.core.labels import counted
from sojourn.core.units import lasting, per
from sojourn.results.limits import facts_of_limits, limits_table
from sojourn.results.origin import Origin
from sojourn.results.record import (
    Json,
    JsonAction,
    by_action_table,
    criterion_fact,
    optional,
    worth,
)
from sojourn.results.summary import (
    Summary,
    Table,
    action_text,
    figure,
    percent,
    state_heading,
    text,
)
from sojourn.results.what_if import WhatIf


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
    rule: list[str] | None = optional()
    rule_score: float | None = optional()
    rule_loss: float | None = optional()
    rule_measures: dict[str, float | None] | None = optional()
    rule_policy: dict[str, JsonAction] | None = optional()
    practice: Json | None = optional()
    """It has the keys `score`, `measures` and `saving`."""
    vary: WhatIf | None = optional()
    horizon: float | None = optional()
    time_step: float | None = optional()
    exact: bool | None = optional()
    schedule: dict[str, list[Json]] | None = optional()
    """For states whose action changes before the horizon, each `action` and its `from_time`."""
    changing_states: int | None = optional()
    state_parts: list[str] | None = optional()
    """The names of a state's parts, if it is a named tuple."""
    optimal_score: float | None = optional()
    loss: float | None = optional()

    def to_dict(self) -> Json:
        saved = super().to_dict() | ({"vary": asdict(self.vary)} if self.vary else {})
        if self.limits:
            return saved | {"unmixed": self.unmixed}
        if self.settings is None:  # it is the best policy itself
            return saved
        return saved | {"optimal_score": self.optimal_score, "loss": self.loss}

    def summary(self, most_rows: int) -> Summary:
        criterion = Criterion(self.criterion, self.discount_rate)
        facts = [
            ("Problem", f"{self.title}, {counted(len(self.values), 'state')}"),
            criterion_fact(criterion, self.objective, self.time_unit, self.horizon),
            ("Error estimate" if self.exact is False else "Error bound", f"{self.error_bound:.1e}"),
        ]
        if self.horizon and self.iterations:
            steps = f"{counted(self.iterations, 'step')} of {text(self.time_step, 5)}"
            facts.append(("Method", f"{self.method}; {steps}"))
        elif self.method and self.iterations and self.settings is None:
            facts.append(("Method", f"{self.method}; {counted(self.iterations, 'iteration')}"))
        if self.limits:
            facts += facts_of_limits(self.policy, self.unmixed, self.lottery)
        if self.vary:
            facts += self.vary.facts()
        facts += [("Note", note) for note in self.notes]
        amounts = by_action_table(self.by_action, self.objective, self.counted_as)
        tables = [*amounts, self._table(most_rows), *self._changes(most_rows)]
        stakes, decisions = list(self._stakes()), list(self._decisions())
        return Summary(self.problem, self._answer(criterion), facts, tables, stakes, decisions)

    @property
    def counted_as(self) -> str:
        """How the score and the measures are added up, as in `a day`."""
        return per(self.time_unit) if self.criterion == "average" else self.criterion

    def _amount(self, amount: float) -> str:
        return figure(amount) + (f" {per(self.time_unit)}" if self.criterion == "average" else "")

    def _stakes(self) -> Iterator[str]:
        if self.rule:
            size = f"A rule of {counted(len(self.rule), 'sentence')}"
            loss = self.rule_loss or 0.0
            lost = f"loses {self._amount(loss)}{percent(loss, self.score)} against it"
            yield f"{size} {lost if loss else 'does as well'}."
        if not self.practice:
            return
        usual, saving = self.practice["score"], self.practice["saving"]
        if usual is None or saving is None:
            yield "The given practice may never end, and so has no finite total."
            return
        verb = "saves" if self.objective == "cost" else "gains"
        sentence = f"The given practice has a {self.objective} of {self._amount(usual)}"
        if saving < 0:
            yield f"{sentence}, which is better, but it does not keep within the limits."
        elif not saving:
            yield f"{sentence}, and is as good."
        elif self.rule_loss and (left := saving - self.rule_loss) > 0:
            yield (
                f"{sentence}. The best policy {verb} {self._amount(saving)}{percent(saving, usual)}, "
                f"and the rule {self._amount(left)}{percent(left, usual)}."
            )
        else:
            yield f"{sentence}. The best policy {verb} {self._amount(saving)}{percent(saving, usual)}."

    def _decisions(self) -> Iterator[Table]:
        if self.rule:
            yield Table("The rule", ["what to do"], [[sentence] for sentence in self.rule])
        if self.limits:
            yield limits_table(self.limits, self.objective)
        if self.measures:
            yield self._measures_table(self.measures)
        if self.vary:
            yield from self.vary.tables(self.objective)

    def _measures_table(self, measures: dict[str, float | None]) -> Table:
        others = {
            "the rule": self.rule_measures,
            "the practice": self.practice and self.practice["measures"],
        }
        others = {heading: each for heading, each in others.items() if each}
        columns = {"the best policy" if others else self.counted_as: measures} | others
        rows = [
            [name, *(text(column[name]) or "no total" for column in columns.values() if column)]
            for name in measures
        ]
        caption = f"The measures, {self.counted_as}" if others else "The measures"
        return Table(caption, ["measure", *columns], rows, 1)

    def _answer(self, criterion: Criterion) -> str:
        whose = "The best policy" if self.settings is None else "This policy"
        if self.limits:
            whose = "The best policy within the limits"
        if self.options:
            whose = "The best policy over the options"
        answer = f"{whose} has {worth(self.score, criterion, self.objective, self.time_unit)}"
        if self.horizon:
            answer += f" over {lasting(self.horizon, self.time_unit)}"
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
        caption = "The policy at time 0" if self.schedule else "The policy"
        file = "values.csv" if self.horizon else "policy.csv"
        return Table(caption, list(columns), rows, 2, len(self.values) - len(rows), file)

    def _changes(self, most_rows: int) -> Iterator[Table]:
        if not (self.schedule and self.horizon):
            return
        rows = [
            [
                state,
                action_text(each["action"]),
                text(each["from_time"], 6),
                text(self.horizon - each["from_time"], 5),
            ]
            for state, changes in self.schedule.items()
            for each in changes[1:]
        ]
        headings = [state_heading(self.state_parts), "change to", "from time", "time left"]
        hidden = max(len(rows) - most_rows, 0)
        caption = "As the end nears" + f", to within about {text(self.time_step, 2)}" * (
            not self.exact
        )
        yield Table(caption, headings, rows[:most_rows], 2, hidden)
