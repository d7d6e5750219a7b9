"""`result.json`: what a run came to. A key that does not apply to the run is left out."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, ConfigDict

from sojourn.core.criterion import CriterionName, Objective
from sojourn.results.estimate import Estimate
from sojourn.results.manifest import Manifest
from sojourn.results.origin import with_goal
from sojourn.results.record import Json, JsonAction, criterion_fact, measures_table, worth
from sojourn.results.summary import Fact, Summary, Table, span, state_heading, text


class Candidate(BaseModel):
    """One number of options that OC-SQO tried."""

    options: int
    score: float | None
    interval: list[float | None] | None
    finalist: bool
    steps: int


class Evaluation(BaseModel):
    """The policy's score after so many steps of training. It is None if the policy never ends."""

    step: int
    score: float | None
    score_error: float | None = None
    """The standard error, if the score comes from simulation."""
    episode_length: float | None = None


def _goal_move(manifest: Manifest) -> Iterator[Fact]:
    if manifest.rooms and manifest.changes_after:
        row, column = manifest.rooms.goal
        yield "First goal", f"{row},{column}, for {manifest.changes_after:,} steps"


class RunResult(BaseModel):
    """A learner's `summary` adds further keys."""

    model_config = ConfigDict(extra="allow")

    agent: str
    problem: str
    criterion: CriterionName
    discount_rate: float
    objective: Objective
    time_unit: str | None = None
    seed: int
    steps: int
    seconds: float
    stopped_early: bool = False

    score: float | None
    optimal_score: float | None
    gap: float | None = None
    episode_length: float | None = None
    optimal_episode_length: float | None = None
    best: Evaluation | None = None
    """The best policy that periodic evaluation met, scored afresh."""
    measures: dict[str, float | None] = {}

    # Where the score comes from simulation
    measure: str | None = None
    score_error: float | None = None
    interval: tuple[float, float] | None = None
    evaluation_episodes: int | None = None
    best_episode: float | None = None
    measure_intervals: dict[str, tuple[float, float]] = {}
    steady: bool = True
    unsettled: str | None = None

    # From the built-in learners
    episodes: int | None = None
    start_score: float | None = None
    """Of the rule that it started from."""
    start_interval: tuple[float, float] | None = None
    error_bound: float | None = None
    options: int | None = None
    option_usage: list[float] = []
    option_length: float | None = None
    option_names: list[str] = []
    landmarks: int | None = None
    candidates_judged_by: str | None = None
    candidates: list[Candidate] = []
    subgoals: list[str] | None = None
    exploration_steps: int | None = None
    verdict: str | None = None

    policy: dict[str, JsonAction] | None = None

    def to_dict(self) -> Json:
        return self.model_dump(mode="json", exclude_unset=True)

    @property
    def simulation(self) -> Estimate | None:
        return Estimate.from_dict(vars(self) | {"measures": {}}) if self.measure else None

    def judged_by(self, manifest: Manifest) -> str:
        """In words, what `manifest.judged` gives."""
        if manifest.map:
            return "steps to the goal"
        return self.measure or f"{self.criterion} {self.objective}"

    def summary(self, manifest: Manifest, most_rows: int) -> Summary:
        effort = f"{self.steps:,} steps in {self.seconds:.1f} s"
        if self.stopped_early:
            effort += ", stopped by the callback"
        facts = [
            ("Problem", with_goal(manifest.problem, manifest.goal)),
            *_goal_move(manifest),
            criterion_fact(manifest.criterion, self.objective, self.time_unit),
            ("Agent", f"{manifest.agent}, {effort}"),
            *self._facts(manifest),
        ]
        tables = (
            *measures_table(self.measures, self.measure_intervals),
            self._candidates(),
            self._policy(manifest, most_rows),
        )
        return Summary(
            f"{manifest.agent} on {manifest.problem}",
            f"{self._answer(manifest)} {self.verdict or ''}".strip(),
            facts,
            [table for table in tables if table.rows],
        )

    def _answer(self, manifest: Manifest) -> str:
        value = manifest.judged(self.score, self.episode_length)
        best = manifest.judged(self.optimal_score, self.optimal_episode_length)
        if value is None:
            return "The trained policy does not always reach an end, so it has no total."
        if manifest.map:
            said = f"The trained policy takes {text(value, 5)} steps to the goal"
        elif simulation := self.simulation:
            said = f"The trained policy's {simulation.in_words(self.time_unit)}"
        else:
            amount = worth(value, manifest.criterion, self.objective, self.time_unit)
            said = f"The trained policy has {amount}"
        if best is None:
            return f"{said}."
        gap = f", a gap of {abs(value / best - 1):.3%}" if best and self.steady else ""
        return f"{said}. The optimum is {text(best, 5 if manifest.map else 9)}{gap}."

    def _facts(self, manifest: Manifest) -> Iterator[Fact]:
        if simulation := self.simulation:
            runs = f"{simulation.evaluation_episodes:,} fresh runs"
            if self.discount_rate and self.measure == f"{self.objective} per episode":
                runs += ", without the discount"
            yield "Scored on", runs
            yield from simulation.warnings()
            if self.episodes == 0 and self.episode_length:
                yield "Learning curve", "none, since no episode ended in training"
        if "start_score" in self.model_fields_set:
            yield "Starting rule", self._of_the_start_rule()
        if self.episode_length and not manifest.map:
            yield "Episode length", text(self.episode_length, 5)
        if best := self.best:
            value = text(manifest.judged(best.score, best.episode_length), 5) or "no total"
            unit = " steps to the goal" if manifest.map else ""
            yield "Best kept", f"the policy after {best.step:,} steps: {value}{unit}"
        if self.error_bound is not None:
            yield "Error bound", f"{self.error_bound:.3g} on αV, from the last iteration's errors"
        if self.subgoals is not None:
            found = "; ".join(self.subgoals) or "none"
            among = f" among {self.landmarks} landmarks" if self.landmarks else ""
            yield (
                "Subgoals",
                f"{found}{among}, after {self.exploration_steps or 0:,} steps of exploring",
            )
        if len(self.option_names) > 1:
            shares = zip(self.option_names, self.option_usage, strict=True)
            yield "Options", "; ".join(f"{name} ({share:.0%} of steps)" for name, share in shares)
        elif len(self.option_usage) > 1 or manifest.agent == "intra-option":
            usage = ", ".join(f"{share:.0%}" for share in self.option_usage)
            length = f"{self.option_length:.1f} steps each" if self.option_length else "reused"
            yield "Options", f"{self.options} ({length}; used {usage})"

    def _of_the_start_rule(self) -> str:
        said = text(self.start_score, 5) or "no total"
        if self.start_interval:
            said += f" (95% interval {span(self.start_interval, 5)})"
        elif "start_interval" in self.model_fields_set:
            return f"{said} so far, but not steady"
        if self.start_score is None or self.score is None:
            return said
        loss = (self.score - self.start_score) * (1 if self.objective == "cost" else -1)
        return f"{said}, which is better than the trained policy's" if loss > 0 else said

    def _candidates(self) -> Table:
        def fate(candidate: Candidate) -> str:
            if candidate.options == self.options:
                return "chosen"
            return "" if candidate.finalist else "dropped early"

        rows = [
            [
                str(each.options),
                text(each.score, 4),
                span(each.interval),
                f"{each.steps:,}",
                fate(each),
            ]
            for each in self.candidates
            if len(self.candidates) > 1
        ]
        headings = [
            "options",
            f"{self.candidates_judged_by or 'score'} in training",
            "95% interval",
            "steps",
            "",
        ]
        return Table("The candidates", headings, rows, 0)

    def _policy(self, manifest: Manifest, most_rows: int) -> Table:
        actions = {} if manifest.map else self.policy or {}
        rows = [[state, text(action)] for state, action in islice(actions.items(), most_rows)]
        headings = [state_heading(manifest.state_parts), "action"]
        return Table("The policy", headings, rows, hidden=len(actions) - len(rows))
