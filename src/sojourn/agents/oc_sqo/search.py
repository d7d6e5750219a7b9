"""OC-SQO (Liu, Zhu and Liu, 2021): explore, try several numbers of options, and keep one.

The paper estimates the count from visits, trains each count from there to a cap once and in full, and
keeps the best. Those remain as settings. By default the estimate comes from `subgoals`, the options
start from them, the counts run a `race`, and the winner goes on training. An entrant is judged on the
last fifth of its training episodes. Every step is charged to the budget.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

import numpy as np

from sojourn.agents.learner import Learner, Metrics
from sojourn.agents.oc_sqo import race
from sojourn.agents.oc_sqo.entrants import Entrant, Field, tagged
from sojourn.agents.oc_sqo.estimate import counts_to_sweep, visit_estimate
from sojourn.agents.oc_sqo.welch import interval
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.core.errors import InputError
from sojourn.core.parallel import Workers
from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option
from sojourn.options.subgoals import discover
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.results.subgoals import Regions

_EXPLORATION_SHARE = {"tabular": 0.3, "deep": 0.1}

Build = Callable[..., Learner]
"""From a number of options, a seed, a budget and any `starts` to an Option-Critic learner."""


class SearchSettings(NamedTuple):
    """Those of `OptionCritic`. With no `search`, there is one count, whose options start from subgoals."""

    label: str
    cap: int
    form: str
    estimate: str | None
    search: str | None
    initial_options: str | None
    exploration_episodes: int | None
    candidate_seeds: int | None


class OptionSearch(Learner):
    pauses_seldom = True

    def __init__(
        self, problem: Problem, agent: SearchSettings, build: Build, seed: int, budget: Budget
    ) -> None:
        self.problem, self.agent, self.build = problem, agent, build
        self.seed, self.budget = seed, budget
        self.cap, self.seeds = agent.cap, agent.candidate_seeds or 1
        least = 100 * self.seeds * (self.cap if agent.search == "sweep" else 1)
        if budget.steps < least:
            raise InputError(
                f"{agent.label} needs at least {least} steps, to share among its parts."
            )
        if problem.changes_after:
            raise InputError(
                "A goal cannot move under candidates that are trained apart. Use the default oc-sqo."
            )
        build(1, seed, budget).close()  # refuses now what would fail in a worker
        compiled = agent.form == "tabular" and problem.model is not None
        self.field = Field(problem, compiled=compiled)
        self.explored: Checkpoint = {}
        """What exploration found, and the `counts` of options to try. Empty until then."""
        self.rounds: list[Budget] = []
        self.round = 0
        self.winner: Learner | None = None

    def use_workers(self, workers: Workers) -> None:
        self.field.workers = workers

    @property
    def steps(self) -> int:  # type: ignore[override]
        further = self.winner.steps - self._best_entrant().steps if self.winner else 0
        return self.explored.get("steps", 0) + self.field.steps + further

    @property
    def progress(self) -> float:
        if self.winner:
            return 1 - (1 - self.winner.progress) / 2
        whole = 0.99 if self.agent.search == "sweep" else 0.5
        return whole * (self.round + self.field.progress) / len(self.rounds) if self.rounds else 0.0

    def advance(self, steps: int) -> Metrics:
        if self.winner:
            best, others = self._best_entrant(), self.steps - self.winner.steps
            return tagged(self.winner.advance(steps), best, others)
        if self.field.queue:
            return self.field.advance(self.explored["steps"])
        if not self.explored:
            self._plan_rounds(self._explore())
            seeds = np.random.default_rng([self.seed, 3]).integers(2**31, size=self.seeds).tolist()
            self.field.entrants = [
                Entrant(n, seed) for n in self.explored["counts"] for seed in seeds
            ]
            alive = self.explored["counts"]
        else:
            alive, self.round = race.survivors(self._scores()), self.round + 1
        if self.round < len(self.rounds):
            self.field.run_round(alive, self.rounds[self.round])
        else:
            self._continue_the_best(self._best_entrant().state)
        return {}

    def _explore(self) -> Checkpoint:
        agent, rng = self.agent, np.random.default_rng([self.seed, 2])
        most = int(self.budget.steps * _EXPLORATION_SHARE[agent.form])
        deep = agent.form == "deep"
        if agent.estimate == "visits":
            allowance = Budget(most, agent.exploration_episodes or 1)
            estimate, steps = visit_estimate(self.problem, allowance, rng, clustered=deep)
            swept = counts_to_sweep(estimate, self.cap)
            raced = race.counts_to_race(estimate - 1, self.cap)
            explored: Checkpoint = {"estimate": estimate, "steps": steps, "options": []}
        else:
            found = discover(self.problem, rng, most, clustered=deep)
            swept, raced = list(range(1, self.cap + 1)), race.counts_to_race(found.count, self.cap)
            explored = found.to_dict() | {"estimate": found.count + 1}
            explored["options"] = list(map(asdict, found.options))
        counts = {"race": raced, "sweep": swept, None: [self.cap]}[agent.search]
        return explored | {"counts": counts}

    def _plan_rounds(self, explored: Checkpoint) -> None:
        self.explored, counts = explored, len(explored["counts"])
        left = Budget(self._steps_left_after(explored["steps"]), self.budget.episodes)
        if self.agent.search == "sweep":
            each = left.steps // (1 if left.steps == UNLIMITED else counts * self.seeds)
            self.rounds = [Budget(each, left.episodes)]
        else:
            self.rounds = race.rounds(counts, self.seeds, left)
        if self.agent.initial_options == "subgoals":
            self.build = partial(
                self.build, starts=[Option(**each) for each in explored["options"]]
            )
        self.field.build = partial(self.build, racing=True)

    def _steps_left_after(self, steps: int) -> int:
        return UNLIMITED if self.budget.steps == UNLIMITED else self.budget.steps - steps

    def _scores(self, *, dropped: bool = False) -> race.Scores:
        entrants = self.field.entrants
        counts = sorted({e.count for e in entrants if dropped or e.state or not self.rounds})
        # One that has not finished an episode counts as no better than the worst that has.
        floor = min((e.score for e in entrants if len(e.recent)), default=0.0)
        return {
            n: np.array([max(e.score, floor) for e in entrants if e.count == n]) for n in counts
        }

    def _best_entrant(self) -> Entrant:
        count = (race.best if self.agent.search == "sweep" else race.winner)(self._scores())
        return max((e for e in self.field.entrants if e.count == count), key=lambda e: e.score)

    def _continue_the_best(self, state: Checkpoint) -> None:
        best = self._best_entrant()
        spent = self.explored["steps"] + self.field.steps - best.steps
        budget = Budget(self._steps_left_after(spent), self.budget.episodes)
        # A sweep has trained it in full, unless the run has since been extended.
        if self.agent.search == "sweep" and self.field.budget == self.rounds[0]:
            budget = self.rounds[0]
        self.winner = self.build(best.count, best.seed, budget)
        if state:
            self.winner.restore(state)

    @contextmanager
    def _leader(self) -> Iterator[Learner]:
        """The winner, or until there is one, the candidate that has done best so far."""
        if self.winner:
            yield self.winner
            return
        trained = [entrant for entrant in self.field.entrants if entrant.state]
        best = max(
            trained, key=lambda entrant: entrant.score, default=Entrant(race.FLAT, self.seed)
        )
        with closing(self.build(best.count, best.seed, self.budget)) as learner:
            if best.state:
                learner.restore(best.state)
            yield learner

    def policy(self) -> Policy:
        with self._leader() as leader:
            policy, explored = leader.policy(), self.explored
        if not explored:
            return policy
        policy.reusable = [Option(**each) for each in explored["options"]]
        if self.agent.estimate != "visits":
            policy.regions = Regions(
                explored["subgoals"], explored["regions"], explored.get("points")
            )
        return policy

    def summary(self) -> dict[str, object]:
        if not self.winner:
            with self._leader() as leader:
                return leader.summary() | {"verdict": "It was stopped before the search had ended."}
        result = self.winner.summary() | {
            "estimate": self.explored["estimate"],
            "subgoals": self.explored.get("subgoals"),
            "exploration_steps": self.explored["steps"],
        }
        if not self.rounds:
            return result
        best, finalists = self._best_entrant(), self._scores()
        sign = -1 if self.problem.objective == "cost" else 1
        candidates = [
            {
                "options": count,
                "score": sign * scores.mean(),
                "interval": interval(sign * scores),
                "finalist": count in finalists,
                "steps": sum(e.steps for e in self.field.entrants if e.count == count)
                + (count == best.count) * (self.winner.steps - best.steps),
            }
            for count, scores in self._scores(dropped=True).items()
        ]
        judged = np.mean([bool(len(e.recent)) for e in self.field.entrants if e.count in finalists])
        verdict = race.verdict(finalists, best.count) if judged >= 0.75 else race.TOO_SHORT
        return result | {"candidates": candidates, "verdict": verdict}

    def export(self) -> Checkpoint:
        winner = self.winner.export() if self.winner else None
        return {
            "survey": self.explored,
            "round": self.round,
            "field": self.field.export(),
            "winner": winner,
        }

    def restore(self, saved: Checkpoint) -> None:
        if not saved["survey"]:
            return
        self._plan_rounds(saved["survey"])
        self.round = saved["round"]
        self.field.restore(saved["field"])
        if saved["winner"]:
            self._continue_the_best(saved["winner"])
        elif not self.field.budget.is_within(self.rounds[self.round]):
            raise InputError(
                f"{self.agent.label} was stopped in a search that is planned for its first budget. "
                "Give at least that, in the same unit."
            )

    def close(self) -> None:
        with closing(self.field):
            if self.winner:
                self.winner.close()
