"""The trade between the cost and one measure, as it is printed and saved."""

from dataclasses import dataclass

from sojourn.core.criterion import Criterion, CriterionName, Objective
from sojourn.results.origin import Origin
from sojourn.results.record import criterion_fact, optional
from sojourn.results.summary import Summary, Table, text


@dataclass(frozen=True, kw_only=True)
class FrontierRecord(Origin):
    criterion: CriterionName
    discount_rate: float
    objective: Objective
    measure: str
    more: bool
    """Whether more of the measure is better."""
    points: list[dict[str, float]]
    """From the best score to the best measure. Each has the keys `value`, `score` and `price`."""
    changes: list[str] | None = optional()
    """For each point, in words, how its policy differs from the one before."""
    gap: float
    notes: list[str]

    def summary(self, most_rows: int) -> Summary:
        criterion = Criterion(self.criterion, self.discount_rate)
        facts = [("Problem", self.title), criterion_fact(criterion, self.objective, self.time_unit)]
        if self.gap:
            left_out = (
                f"Some corners are left out, which are up to {self.gap:.2g} better than the line"
            )
            facts.append(("Note", left_out))
        facts += [("Note", note) for note in self.notes]
        rows = [
            [text(each["value"]), text(each["score"]), text(each["price"], 5)]
            for each in self.points[:most_rows]
        ]
        headings = [self.measure, self.objective, "price of each unit since the row above"]
        table = Table(
            "The corners", headings, rows, 0, len(self.points) - len(rows), "frontier.csv"
        )
        steps = list(zip((row[0] for row in rows), self.changes or (), strict=False))[1:]
        changes = Table("What changes at each corner", [self.measure, "state: action"], steps)
        return Summary(self.problem, self._answer(), facts, [table, *[changes] * bool(steps)])

    def _answer(self) -> str:
        first, last = (
            f"{self.measure} at {text(each['value'], 5)} and a {self.objective} of {text(each['score'], 6)}"
            for each in (self.points[0], self.points[-1])
        )
        end = f"{'most' if self.more else 'least'} {self.measure}"
        if len(self.points) == 1:
            return f"The best policy also has the {end}, so there is nothing to trade: {first}."
        return f"The best policy has {first}. The one with the {end} has {last}."
